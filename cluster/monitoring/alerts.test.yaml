rule_files: [alerts.yaml]
tests:
  - name: Every alert fires beyond its threshold
    interval: 1m
    input_series:
      - {series: 'up{job="auricle"}', values: 1x20 0x9}
      - {series: 'auricle_session_errors_total{code="store_unavailable"}', values: 0x27 1x2}
      - {series: 'auricle_safe_profile{by="breaker"}', values: 1x30}
      - {series: 'auricle_safe_profile{by="operator"}', values: 0x30}
      - {series: 'auricle_segments_total{outcome="transcript.final"}', values: 0+200x30}
      - {series: 'auricle_segments_total{outcome="segment.timed_out"}', values: 0+4x30}
      - {series: 'auricle_refusals_total{code="busy"}', values: 0+3x30}
      - {series: 'auricle_breaker_trips_total{action="rollback"}', values: 0x27 1x2}
      - {series: 'auricle_latency_seconds_bucket{stage="final",model="a",le="1"}', values: 0+40x30}
      - {series: 'auricle_latency_seconds_bucket{stage="final",model="b",le="1"}', values: 0+50x30}
      - {series: 'auricle_latency_seconds_bucket{stage="final",model="a",le="3"}', values: 0+40x30}
      - {series: 'auricle_latency_seconds_bucket{stage="final",model="b",le="3"}', values: 0+50x30}
      - {series: 'auricle_latency_seconds_bucket{stage="final",model="a",le="5"}', values: 0+50x30}
      - {series: 'auricle_latency_seconds_bucket{stage="final",model="b",le="5"}', values: 0+50x30}
      - {series: 'auricle_latency_seconds_bucket{stage="final",model="a",le="+Inf"}', values: 0+50x30}
      - {series: 'auricle_latency_seconds_bucket{stage="final",model="b",le="+Inf"}', values: 0+50x30}
      - {series: 'auricle_latency_seconds_count{stage="final",model="a"}', values: 0+50x30}
      - {series: 'auricle_latency_seconds_count{stage="final",model="b"}', values: 0+50x30}
      - {series: 'auricle_latency_seconds_bucket{stage="first_partial",model="a",le="1"}', values: 0+40x30}
      - {series: 'auricle_latency_seconds_bucket{stage="first_partial",model="b",le="1"}', values: 0+50x30}
      - {series: 'auricle_latency_seconds_bucket{stage="first_partial",model="a",le="3"}', values: 0+40x30}
      - {series: 'auricle_latency_seconds_bucket{stage="first_partial",model="b",le="3"}', values: 0+50x30}
      - {series: 'auricle_latency_seconds_bucket{stage="first_partial",model="a",le="5"}', values: 0+50x30}
      - {series: 'auricle_latency_seconds_bucket{stage="first_partial",model="b",le="5"}', values: 0+50x30}
      - {series: 'auricle_latency_seconds_bucket{stage="first_partial",model="a",le="+Inf"}', values: 0+50x30}
      - {series: 'auricle_latency_seconds_bucket{stage="first_partial",model="b",le="+Inf"}', values: 0+50x30}
      - {series: 'auricle_latency_seconds_count{stage="first_partial",model="a"}', values: 0+50x30}
      - {series: 'auricle_latency_seconds_count{stage="first_partial",model="b"}', values: 0+50x30}
      - {series: 'auricle_latency_seconds_bucket{stage="reply",le="1"}', values: 0+90x30}
      - {series: 'auricle_latency_seconds_bucket{stage="reply",le="3"}', values: 0+90x30}
      - {series: 'auricle_latency_seconds_bucket{stage="reply",le="5"}', values: 0+100x30}
      - {series: 'auricle_latency_seconds_bucket{stage="reply",le="+Inf"}', values: 0+100x30}
      - {series: 'auricle_latency_seconds_count{stage="reply"}', values: 0+100x30}
      - {series: 'auricle_transcriber_load{model="a+b"}', values: 0.7x30}
      - {series: 'auricle_partial_slowdown{model="a+b"}', values: 2.5x30}
      - {series: 'auricle_session_interruptions_total', values: 0x27 1x2}
      - {series: 'auricle_recording_failures_total', values: 0x27 1x2}
      - {series: 'auricle_empty_finals_total', values: 0+80x30}
      - {series: 'auricle_audio_seconds_total', values: 0+600x30}
      - {series: 'auricle_audio_clipped_seconds_total', values: 0+12x30}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples:
          - {labels: '{alertname="AuricleDown"}', value: 1}
          - {labels: '{alertname="AuricleStoreUnavailable"}', value: 1}
          - {labels: '{alertname="AuricleBreakerOpen"}', value: 1}
          - {labels: '{alertname="AuricleTurnsFailing"}', value: 1}
          - {labels: '{alertname="AuricleRefusingCallers"}', value: 1}
          - {labels: '{alertname="AuricleRolledBack"}', value: 1}
          - {labels: '{alertname="AuricleSlowFinals"}', value: 1}
          - {labels: '{alertname="AuricleSlowFirstPartials"}', value: 1}
          - {labels: '{alertname="AuricleSlowReplies"}', value: 1}
          - {labels: '{alertname="AuricleNearCapacity"}', value: 1}
          - {labels: '{alertname="AuriclePartialsSlowed"}', value: 1}
          - {labels: '{alertname="AuricleSessionsInterrupted"}', value: 1}
          - {labels: '{alertname="AuricleRecordingFailed"}', value: 1}
          - {labels: '{alertname="AuricleEmptyFinals"}', value: 1}
          - {labels: '{alertname="AuricleAudioClipped"}', value: 1}
  - name: None fires below it, at a brief peak or on a handful of turns
    interval: 1m
    input_series:
      - {series: 'up{job="auricle"}', values: 1x29 0}
      - {series: 'auricle_session_errors_total{code="store_unavailable"}', values: 0x27 0x2}
      - {series: 'auricle_safe_profile{by="breaker"}', values: 0x30}
      - {series: 'auricle_safe_profile{by="operator"}', values: 1x30}
      - {series: 'auricle_segments_total{outcome="transcript.final"}', values: 0+200x30}
      - {series: 'auricle_segments_total{outcome="segment.timed_out"}', values: 0+1x30}
      - {series: 'auricle_refusals_total{code="busy"}', values: 0x28 5x1}
      - {series: 'auricle_breaker_trips_total{action="rollback"}', values: 0x27 0x2}
      - {series: 'auricle_latency_seconds_bucket{stage="final",le="1"}', values: 0+97x30}
      - {series: 'auricle_latency_seconds_bucket{stage="final",le="3"}', values: 0+97x30}
      - {series: 'auricle_latency_seconds_bucket{stage="final",le="5"}', values: 0+100x30}
      - {series: 'auricle_latency_seconds_bucket{stage="final",le="+Inf"}', values: 0+100x30}
      - {series: 'auricle_latency_seconds_count{stage="final"}', values: 0+100x30}
      - {series: 'auricle_latency_seconds_bucket{stage="first_partial",le="1"}', values: 0+97x30}
      - {series: 'auricle_latency_seconds_bucket{stage="first_partial",le="3"}', values: 0+97x30}
      - {series: 'auricle_latency_seconds_bucket{stage="first_partial",le="5"}', values: 0+100x30}
      - {series: 'auricle_latency_seconds_bucket{stage="first_partial",le="+Inf"}', values: 0+100x30}
      - {series: 'auricle_latency_seconds_count{stage="first_partial"}', values: 0+100x30}
      - {series: 'auricle_latency_seconds_bucket{stage="reply",le="1"}', values: 0+0x30}
      - {series: 'auricle_latency_seconds_bucket{stage="reply",le="3"}', values: 0+0x30}
      - {series: 'auricle_latency_seconds_bucket{stage="reply",le="5"}', values: 0+2x30}
      - {series: 'auricle_latency_seconds_bucket{stage="reply",le="+Inf"}', values: 0+2x30}
      - {series: 'auricle_latency_seconds_count{stage="reply"}', values: 0+2x30}
      - {series: 'auricle_transcriber_load{model="a+b"}', values: 0.5x25 0.9x4}
      - {series: 'auricle_partial_slowdown{model="a+b"}', values: 1.5x30}
      - {series: 'auricle_session_interruptions_total', values: 0x27 0x2}
      - {series: 'auricle_recording_failures_total', values: 0x27 0x2}
      - {series: 'auricle_empty_finals_total', values: 0+40x30}
      - {series: 'auricle_audio_seconds_total', values: 0+600x30}
      - {series: 'auricle_audio_clipped_seconds_total', values: 0+3x30}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples: []
  - name: A target that is gone counts as down
    interval: 1m
    input_series:
      - {series: 'up{job="other"}', values: 1x30}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples:
          - {labels: '{alertname="AuricleDown"}', value: 1}
  - name: A few failures in a quiet hour page nobody
    interval: 1m
    input_series:
      - {series: 'up{job="auricle"}', values: 1x30}
      - {series: 'auricle_segments_total{outcome="segment.timed_out"}', values: 0x27 1x2}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples: []
