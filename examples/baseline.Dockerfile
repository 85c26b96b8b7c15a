# schedrift with your baseline in it. A ConfigMap holds at most 1 MiB, which a large cluster's baseline exceeds.
# In the folder that holds baseline.yaml:
#   docker build -f baseline.Dockerfile --build-arg SCHEDRIFT=IMAGE -t registry.example.com/schedrift-baseline:1 .
# IMAGE is the one that Dockerfile makes.
ARG SCHEDRIFT=schedrift
FROM $SCHEDRIFT
COPY --chown=65532:65532 baseline.yaml /etc/schedrift/
