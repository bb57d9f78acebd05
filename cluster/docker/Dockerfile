# From the repository's root:
#   docker build -f cluster/docker/Dockerfile --target cpu -t auricle:0.1.0-cpu .
#   docker build -f cluster/docker/Dockerfile --target cuda -t auricle:0.1.0-cuda .
# Both have one base, because all nodes of a Ray cluster must run the same Python.
FROM python:3.14-slim-trixie AS base

FROM base AS installer
RUN pip install --no-cache-dir uv==0.14.0
ENV UV_PROJECT_ENVIRONMENT=/opt/auricle UV_NO_CACHE=1 UV_PYTHON_DOWNLOADS=never

FROM installer AS packages
WORKDIR /source
COPY pyproject.toml uv.lock ./
RUN uv sync --locked --no-dev --all-extras --no-install-project
COPY . .
RUN uv sync --locked --no-dev --all-extras --no-editable

# CTranslate2 opens cuBLAS and the host's driver. It needs neither cuDNN nor the rest of the toolkit.
FROM installer AS cublas
RUN uv pip install --target /opt/cuda nvidia-cublas-cu12==12.9.3.13

FROM base AS cpu
# KubeRay probes with wget, and starts Ray in a login shell, which resets PATH.
# Without the bootstrap file, a head asks the clouds' metadata addresses where it runs.
RUN apt-get update \
    && apt-get install -y --no-install-recommends wget \
    && rm -rf /var/lib/apt/lists/* \
    && echo 'export PATH=/opt/auricle/bin:$PATH' > /etc/profile.d/auricle.sh \
    && useradd --create-home --uid 1000 auricle \
    && echo '{}' > /home/auricle/ray_bootstrap_config.yaml \
    && install -d -o auricle -g auricle /data
COPY --from=packages /opt/auricle /opt/auricle
ENV PATH=/opt/auricle/bin:$PATH \
    AURICLE_CACHE_DIR=/data/cache \
    AURICLE_STATE_DIR=/data/state \
    HF_HOME=/data/hub \
    RAY_USAGE_STATS_ENABLED=0 \
    ORT_DISABLE_TELEMETRY=1 \
    HF_HUB_DISABLE_TELEMETRY=1
# Those of cluster/environment.py. Under `serve deploy`, Ray's processes can get them only from here.
ENV PYTHONWARNINGS=ignore::DeprecationWarning \
    RAY_SERVE_RUN_USER_CODE_IN_SEPARATE_THREAD=0 \
    RAY_SERVE_RUN_ROUTER_IN_SEPARATE_LOOP=0 \
    RAY_SERVE_LOG_TO_STDERR=0 \
    RAY_SERVE_HTTP_PROXY_CALLBACK_IMPORT_PATH=auricle.serve.flow.middlewares \
    RAY_SERVE_PROXY_READY_CHECK_TIMEOUT_S=60 \
    RAY_SERVE_PROXY_HEALTH_CHECK_TIMEOUT_S=60 \
    RAY_SERVE_FREEZE_GC_ON_STARTUP=1 \
    RAY_SERVE_DIRECT_INGRESS_MIN_DRAINING_PERIOD_S=0 \
    RAY_SERVE_REPLICA_AUTOSCALING_METRIC_PUSH_INTERVAL_S=2 \
    RAY_SERVE_ENABLE_HA_PROXY=1 \
    RAY_SERVE_HAPROXY_LOG_TARGET=/dev/null \
    RAY_SERVE_HAPROXY_METRICS_ENABLED=0 \
    RAY_SERVE_HAPROXY_NBTHREAD=1 \
    RAY_SERVE_HAPROXY_HARD_STOP_AFTER_S=86400
USER 1000
WORKDIR /home/auricle
EXPOSE 8000
CMD ["auricle", "serve", "--host", "0.0.0.0"]

FROM cpu AS cuda
COPY --from=cublas /opt/cuda /opt/cuda
# Some hosts mount their driver under /usr/local/nvidia.
ENV LD_LIBRARY_PATH=/opt/cuda/nvidia/cublas/lib:/opt/cuda/nvidia/cuda_nvrtc/lib:/usr/local/nvidia/lib64 \
    NVIDIA_DRIVER_CAPABILITIES=compute,utility
