# The two share a network and nothing else. In the lab, all but the MCP port is on loopback.
# Keep `networks` on the lab: without it Harbor may put both in one namespace, with one loopback.
services:
  main:
    networks: [default, lab]
    depends_on:
      lab:
        condition: service_healthy
  lab:
    build: ./lab
    init: true
    networks: [lab]
    healthcheck:
      test: [CMD, test, -e, /work/ready]
      interval: 2s
      retries: 900
networks:
  lab:
    internal: true
