# promtool test rules cluster/monitoring/alerts.test.yaml
groups:
  - name: auricle
    rules:
      - alert: AuricleDown
        expr: up{job="auricle"} == 0 or absent(up{job="auricle"})
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: The server does not answer, or refuses the scraper's key.
      - alert: AuricleStoreUnavailable
        expr: increase(auricle_session_errors_total{code="store_unavailable"}[5m]) > 0
        labels: {severity: critical}
        annotations:
          summary: The store cannot be used, so finals are not being committed.
      - alert: AuricleBreakerOpen
        expr: auricle_safe_profile{by="breaker"} == 1
        labels: {severity: critical}
        annotations:
          summary: The breaker has put the safe profile in force.
      - alert: AuricleTurnsFailing
        expr: |
          sum without (outcome) (
            increase(auricle_segments_total{outcome=~"segment.timed_out|segment.replay_required"}[10m])
          ) > 2
          > 0.01 * sum without (outcome) (increase(auricle_segments_total[10m]))
        labels: {severity: critical}
        annotations:
          summary: Over 1 % of turns have timed out or need a replay.
      - alert: AuricleRefusingCallers
        expr: rate(auricle_refusals_total{code="busy"}[2m]) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: New sessions keep being refused for lack of room.
      - alert: AuricleRolledBack
        expr: increase(auricle_breaker_trips_total{action="rollback"}[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: The breaker has rolled a candidate profile back.
      - alert: AuricleSlowFinals
        expr: |
          histogram_quantile(0.95, sum without (model) (rate(auricle_latency_seconds_bucket{stage="final"}[5m]))) > 2
          and sum without (model) (increase(auricle_latency_seconds_count{stage="final"}[5m])) >= 20
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: One final in twenty takes over 2 s after speech ends.
      - alert: AuricleSlowFirstPartials
        expr: |
          histogram_quantile(0.95, sum without (model) (rate(auricle_latency_seconds_bucket{stage="first_partial"}[5m]))) > 2
          and sum without (model) (increase(auricle_latency_seconds_count{stage="first_partial"}[5m])) >= 20
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: One first caption in twenty takes over 2 s.
      - alert: AuricleSlowReplies
        expr: |
          histogram_quantile(0.95, rate(auricle_latency_seconds_bucket{stage="reply"}[5m])) > 3
          and increase(auricle_latency_seconds_count{stage="reply"}[5m]) >= 20
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: One reply in twenty starts over 3 s after speech ends.
      - alert: AuricleNearCapacity
        expr: auricle_transcriber_load > 0.6
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Finals take over 60 % of the transcribers' time. At 75 %, callers are refused.
      - alert: AuriclePartialsSlowed
        expr: auricle_partial_slowdown > 2
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Captions come less than half as often as they should.
      - alert: AuricleSessionsInterrupted
        expr: increase(auricle_session_interruptions_total[10m]) > 0
        labels: {severity: warning}
        annotations:
          summary: Sessions have lost their process.
      - alert: AuricleRecordingFailed
        expr: increase(auricle_recording_failures_total[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: Bundles cannot be written. Calls go on unrecorded.
      - alert: AuricleEmptyFinals
        expr: |
          increase(auricle_empty_finals_total[10m]) > 10
          > 0.3 * sum without (outcome) (increase(auricle_segments_total[10m]))
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Over 30 % of turns hold no speech.
      - alert: AuricleAudioClipped
        expr: rate(auricle_audio_clipped_seconds_total[10m]) / rate(auricle_audio_seconds_total[10m]) > 0.01
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Over 1 % of the audio is at full scale.
