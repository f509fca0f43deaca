# The TLS tests make their certificates with it.
command -v openssl >/dev/null || { apt-get update -qq && apt-get install -y -qq openssl; }
