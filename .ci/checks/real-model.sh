#!/usr/bin/env bash
# Runs agent steps against llama.cpp's server and SmolLM2-135M-Instruct (Apache 2.0, by Hugging Face).
set -euo pipefail
cd "$(dirname "$0")/../.."

source .ci/setup/real-model.sh
node .ci/checks/real-model/run.js "$tools/env/bin/llama-server" "$tools/model.gguf"
