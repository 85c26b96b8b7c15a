# The plugin's manifest for krew. Each release fills it in with .ci/release/manifests.
apiVersion: krew.googlecontainertools.github.com/v1alpha2
kind: Plugin
metadata:
  name: schedrift
spec:
  version: "@TAG@"
  homepage: "@URL@"
  shortDescription: Audit scheduling for drift, and explain placements
  description: |
    Compares a cluster with a baseline, simulates the scheduler under both, and
    names the change that stops a workload from being placed as it was. It also
    explains Pending pods and tries drains before you make them. It only reads.
  caveats: |
    For completion, run once:
      kubectl schedrift install-plugin --dir "${KREW_ROOT:-$HOME/.krew}/bin"
  platforms:
    - selector:
        matchLabels: {os: linux, arch: amd64}
      uri: "@URL@/releases/download/@TAG@/schedrift-@TAG@-x86_64-unknown-linux-musl.tar.gz"
      sha256: "@SHA256 x86_64-unknown-linux-musl@"
      bin: schedrift
    - selector:
        matchLabels: {os: linux, arch: arm64}
      uri: "@URL@/releases/download/@TAG@/schedrift-@TAG@-aarch64-unknown-linux-musl.tar.gz"
      sha256: "@SHA256 aarch64-unknown-linux-musl@"
      bin: schedrift
    - selector:
        matchLabels: {os: darwin, arch: amd64}
      uri: "@URL@/releases/download/@TAG@/schedrift-@TAG@-x86_64-apple-darwin.tar.gz"
      sha256: "@SHA256 x86_64-apple-darwin@"
      bin: schedrift
    - selector:
        matchLabels: {os: darwin, arch: arm64}
      uri: "@URL@/releases/download/@TAG@/schedrift-@TAG@-aarch64-apple-darwin.tar.gz"
      sha256: "@SHA256 aarch64-apple-darwin@"
      bin: schedrift
    - selector:
        matchLabels: {os: windows, arch: amd64}
      uri: "@URL@/releases/download/@TAG@/schedrift-@TAG@-x86_64-pc-windows-msvc.tar.gz"
      sha256: "@SHA256 x86_64-pc-windows-msvc@"
      bin: schedrift.exe
