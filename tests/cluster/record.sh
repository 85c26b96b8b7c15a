#!/bin/sh
# Records the real schedulers' answers for every version, and compares explain with them.
#
#   tests/cluster/record.sh [FOLDER [CLUSTERS [FIRST-SEED]]]
#
# Each version gets CLUSTERS seeds of its own. Without arguments this renews fixtures/recorded,
# except the cases with higher seeds, which are kept for a rare answer.
set -eu

root=$(cd "$(dirname "$0")/../.." && pwd)
mkdir -p "${1:-$root/fixtures/recorded}"
folder=$(cd "${1:-$root/fixtures/recorded}" && pwd)
clusters=${2:-7}
seed=${3:-0}

cd "$root"
status=0
for minor in 1.29 1.30 1.31 1.32 1.33 1.34; do
    SCHEDRIFT_TEST_KUBERNETES=$minor SCHEDRIFT_TEST_RECORD=$folder \
        SCHEDRIFT_TEST_SEEDS=$seed..$((seed + clusters)) \
        cargo test --quiet --test cluster real_schedulers_answers -- --nocapture || status=1
    seed=$((seed + clusters))
done
exit "$status"
