# The image of Dockerfile, with what a pull-request gate needs: docker build -f examples/ci.Dockerfile .
FROM golang:1.25-bookworm AS renderers
RUN go install helm.sh/helm/v3/cmd/helm@v3.19.0 && go install sigs.k8s.io/kustomize/kustomize/v5@v5.7.1

FROM schedrift
USER root
RUN apt-get update && apt-get install -y --no-install-recommends git jq && rm -rf /var/lib/apt/lists/*
COPY --from=renderers /go/bin/helm /go/bin/kustomize /usr/local/bin/
# The runner's checkout belongs to another user.
RUN git config --system safe.directory '*'
USER 65532:65532
