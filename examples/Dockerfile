# From the root of the checkout: docker build -f examples/Dockerfile -t schedrift .
FROM rust:1.95-bookworm AS build
COPY . /source
RUN cargo install --locked --path /source --root /installed

FROM debian:bookworm-slim
# The CronJob sends its metrics with curl.
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates curl \
    && rm -rf /var/lib/apt/lists/*
COPY --from=build /installed/bin/schedrift /usr/local/bin/
USER 65532:65532
CMD ["schedrift", "--help"]
