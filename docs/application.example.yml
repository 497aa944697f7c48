# Example settings; configuration.md lists all keys. Keep the sections that you need, then run:
#
#   tidemark status --config application.yml
#
# ${NAME} references an environment variable, which keeps secrets out of this file.

camunda.tasklist:
  # The target: the Elasticsearch or OpenSearch cluster that holds Tidemark's indices.
  elasticsearch:
    url: https://search.example.com:9200
    username: tidemark
    password: ${SEARCH_PASSWORD}
    # ssl.certificatePath: /etc/tidemark/ca.pem

  # The source: the cluster that Zeebe exports to. Its url defaults to the target's.
  zeebeElasticsearch:
    url: https://zeebe-search.example.com:9200
    username: tidemark
    password: ${ZEEBE_SEARCH_PASSWORD}
    prefix: zeebe-record

  # Zeebe's gateway, to which the web app sends claims and completions.
  zeebe:
    gatewayAddress: zeebe.example.com:26500
    restAddress: http://zeebe.example.com:8080

tidemark:
  # The prefix of every index name, task queue and workflow id.
  indexPrefix: tidemark

  # Without this section, Tidemark runs a local Temporal server.
  temporal:
    address: temporal.example.com:7233
    namespace: default
    tls.enabled: true

  web:
    # A non-loopback address requires authentication: the users below, or an identity provider (sign-in.md).
    listen: 127.0.0.1:8080
    # Keeps sessions valid across restarts and nodes. Generate it with `openssl rand -hex 32`.
    sessionSecret: ${SESSION_SECRET}
    users:
      - name: admin
        # The output of `tidemark hash-password`.
        passwordHash: ${ADMIN_HASH}
        roles: [operator, geologist, layer-fields]

  # Each kind becomes a layer of GeoJSON features (osdu.md, gis.md).
  osdu:
    url: https://osdu.example.com
    dataPartitionId: "opendes"
    oauth:
      tokenUrl: https://login.example.com/oauth2/token
      clientId: tidemark
      clientSecret: ${OSDU_SECRET}
    # A five-field cron expression, in UTC.
    cron: "0 * * * *"
    kinds:
      - kind: "osdu:wks:master-data--Well:1.*.*"
        layer: wells
        query: 'data.Source:"NPD"'
        batchSize: 1005
        # Saved ArcGIS maps break if layerId or geometryType changes.
        layerId: 1
        geometryType: Point
        # The layer exposes every record that the sync account can read, so restrict it to these roles.
        roles: [geologist]
      # Without roles, this layer requires the role layer-fields.
      - kind: "osdu:wks:master-data--Field:1.*.*"
        layer: fields
        properties: [FieldName, modifyTime]
