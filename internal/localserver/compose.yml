# The fallback for a machine that has Docker but no conda installer. Each service is
# started separately by "docker compose run", with flags for its ports and volumes.
services:
  opensearch:
    image: opensearchproject/opensearch:${OPENSEARCH_VERSION:-2.19.1}
    network_mode: bridge
    environment:
      DISABLE_INSTALL_DEMO_CONFIG: "true"
      DISABLE_SECURITY_PLUGIN: "true"

  temporal:
    image: temporalio/temporal:1.7.3
    network_mode: bridge
