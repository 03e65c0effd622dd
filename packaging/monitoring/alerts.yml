# Prometheus alerting rules. The first expects the scrape job to be named rowstash.
groups:
  - name: rowstash
    rules:
      - alert: RowstashDown
        expr: up{job="rowstash"} == 0
        for: 1m
        labels: {severity: critical}
        annotations: {summary: "Rowstash does not answer, so its clients may have no database."}
      - alert: RowstashServerDown
        expr: rowstash_server_up == 0
        for: 1m
        labels: {severity: critical}
        annotations: {summary: "Rowstash cannot reach the server. See ROWSTASH HOSTS."}
      - alert: RowstashMismatch
        expr: increase(rowstash_mismatches_total[15m]) > 0
        labels: {severity: critical}
        annotations: {summary: "A cached result differed from the server's. The log names the statement."}
      - alert: RowstashNoHits
        expr: rowstash_change_log_current == 0 and rowstash_server_up == 1
        for: 1m
        labels: {severity: critical}
        annotations: {summary: "The change log is behind or out of reach, so the server gets every read."}
      - alert: RowstashRefusesClients
        expr: increase(rowstash_refused_connections_total[5m]) > 0
        labels: {severity: critical}
        annotations: {summary: "Clients are turned away at max_connections or the limit on open files."}
      - alert: RowstashPoolTimeouts
        expr: increase(rowstash_pool_timeouts_total[5m]) > 0
        labels: {severity: critical}
        annotations: {summary: "Clients give up waiting for a pool. ROWSTASH CLIENTS shows who has its connections."}
      - alert: RowstashQueueLostData
        expr: increase(rowstash_queue_losses_total[15m]) > 0
        labels: {severity: critical}
        annotations: {summary: "Write-behind found that Redis or the server had lost data."}
      - alert: RowstashDeadLetters
        expr: rowstash_queue_dead_letters > 0
        labels: {severity: warning}
        annotations: {summary: "The server refused queued writes. See ROWSTASH QUEUE."}
      - alert: RowstashRedisDown
        expr: rowstash_redis_up == 0
        for: 1m
        labels: {severity: warning}
        annotations: {summary: "Redis is out of reach, which costs hits."}
      - alert: RowstashReloadFailed
        expr: rowstash_last_reload_ok == 0
        labels: {severity: warning}
        annotations: {summary: "The old configuration is still in force, and a restart may fail. The log says why."}
      - alert: RowstashCacheKeepsEmptying
        expr: increase(rowstash_cache_flushes_total[15m]) > 10
        labels: {severity: warning}
        annotations: {summary: "The whole cache is emptied again and again, for the cause {{ $labels.cause }}."}
      - alert: RowstashServerMoved
        expr: increase(rowstash_server_moves_total[15m]) > 0
        labels: {severity: warning}
        annotations: {summary: "Rowstash follows another server now, and began with an empty cache."}
      - alert: RowstashStandbyUnfit
        expr: rowstash_host_can_take_over == 0
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.host }} could not take over. ROWSTASH HOSTS says why."}
