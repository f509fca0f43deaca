# shellcheck shell=bash
# Installs llama.cpp and the converted model in $tools.
build=9222
revision=12fd25f77366fa6b3b4b768ec3050bf629380bac
weights_sha256=5af571cbf074e6d21a03528d2330792e532ca608f24ac70a143f6b369968ab8c
tools="${XDG_CACHE_HOME:-$HOME/.cache}/steptrail-real-model/$build-$revision"

if [ ! -e "$tools/installed" ]; then
  rm -rf "$tools"
  mkdir -p "$tools/checkpoint"
  micromamba create -q -y -p "$tools/env" -c conda-forge "llama.cpp=$build=cpu*" gguf=0.17.1
  for file in config.json tokenizer.json tokenizer_config.json model.safetensors; do
    curl -fsSL --retry 3 -o "$tools/checkpoint/$file" \
      "https://huggingface.co/HuggingFaceTB/SmolLM2-135M-Instruct/resolve/$revision/$file"
  done
  echo "$weights_sha256  $tools/checkpoint/model.safetensors" | sha256sum --check --quiet
  "$tools/env/bin/python" .ci/checks/real-model/convert.py "$tools/checkpoint" "$tools/model.gguf"
  rm -r "$tools/checkpoint"
  touch "$tools/installed"
fi
