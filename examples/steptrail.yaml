# yaml-language-server: $schema=../steptrail.schema.json
commands: { allow: [node] }

# For flows/triage.yaml.
vars: { TRIAGE_PAUSE: 1m }

# For flows/contact-sync.yaml. `node examples/programs/crm.mjs` serves this CRM.
connections:
  crm:
    baseUrl: http://127.0.0.1:7340/v2
    auth:
      type: oauth2
      tokenUrl: http://127.0.0.1:7340/token
      clientId: contact-sync
      # For a real one, write ${{ secrets.CRM }} here, and STEPTRAIL_SECRET_CRM in .env.
      clientSecret: only-for-this-example
# All runs and workers share this limit.
rateLimits:
  crm: { limit: 5, per: 1s }

# For flows/investigate.yaml. Any model that can call tools will do: see docs/reference/agents.md.
models:
  default:
    provider: openai-compatible
    baseUrl: http://127.0.0.1:11434/v1 # Ollama
    model: qwen3

mcpServers:
  # Steptrail's own tools, those that only read. The command `steptrail` is the worker's own installation.
  steptrail:
    command: steptrail
    args: [mcp, --read-only]
    # A server inherits almost none of the worker's environment. It reads this folder's .env by itself.
    passEnv: &temporal
      - TEMPORAL_*
      - STEPTRAIL_UI_URL
      - STEPTRAIL_ENCRYPTION_KEYS*
      - STEPTRAIL_PAYLOAD_STORE
  # All of them, for the steps of flows/triage.yaml and flows/investigate.yaml. No model gets these.
  steptrail-operator:
    command: steptrail
    args: [mcp]
    passEnv: *temporal
