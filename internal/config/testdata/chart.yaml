# In the format of the file that Camunda's Helm chart mounts, with Tidemark's keys added.
server:
  servlet:
    contextPath: "/tasklist/"
management.server.port: 9600
spring:
  profiles:
    active: identity-auth
  security.oauth2.resourceserver.jwt:
    issuer-uri: "http://keycloak:80/auth/realms/camunda"
    jwk-set-uri: "http://keycloak:80/auth/realms/camunda/protocol/openid-connect/certs"
camunda:
  identity:
    clientId: tasklist
    audience: tasklist-api
  database:
    type: elasticsearch
    url: "http://search:9200"
camunda.tasklist:
  multiTenancy:
    enabled: true
  identity:
    userAccessRestrictionsEnabled: true
    redirectRootUrl: "https://camunda.example.com"
  elasticsearch:
    clusterName: elasticsearch
    username: tasklist
    host: search
    port: 9200
  zeebe:
    brokerContactPoint: "gateway:26500"
    restAddress: "http://gateway:8080"
  zeebeElasticsearch:
    clusterName: elasticsearch
    username: tasklist
    url: "http://search:9200"
    prefix: zeebe-record
    batchSize: 1005
  archiver:
    ilmEnabled: true
    ilmMinAgeForDeleteArchivedIndices: 90d
logging:
  pattern.console: "${LOG_PATTERN}"
tidemark:
  temporal:
    address: temporal:7233
