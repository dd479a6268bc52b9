#!/bin/sh
# Gives PlaCo and TSID an environment each, since each needs its own Pinocchio.
# TSID is built from source, which takes about five minutes.
set -eu
peers=${PHYZ_PEERS:-$(dirname "$0")/../.peers}
mkdir -p "$peers"
cd "$peers"
[ -x boot/bin/uv ] || { python3 -m venv boot && boot/bin/pip -q install uv; }
printf 'pin==4.0.0\nlibpinocchio==4.0.0\n' > pinocchio.txt  # TSID 1.10 crashes with 4.1
for peer in placo tsid; do boot/bin/uv venv -q --allow-existing "$peer"; done
boot/bin/uv pip install -q -p placo placo==0.10.2
CMAKE_BUILD_PARALLEL_LEVEL=2 boot/bin/uv pip install -q -p tsid -b pinocchio.txt -c pinocchio.txt \
    tsid==1.10.0 mujoco
