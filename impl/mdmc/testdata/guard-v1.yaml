chaos_guard: 1
name: shop-1
peer-listen: 127.0.0.1:7001
peers: [127.0.0.1:7001, 127.0.0.1:7002]
proxies:
  - listen: 8080
    upstream: http://localhost:8000
    target: printer
    labels:
      kind: printer
      firmware: 1.10
    state: /status
    poll: 250ms
  - listen: 127.0.0.1:8081
    upstream: http://localhost:8001
    side: consumer
install:
  - log
  - component: dining
    group: printers
    template: labels.kind == "printer"
    acquire: POST /open
    release: [POST /close, POST /abort]
    on-suspect: proceed
    queue: 010
