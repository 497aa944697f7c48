# In the format that Camunda's chart 8.5 renders: Identity, a context path, the bundled Elasticsearch, retention.
server.servlet.contextPath: "/tasklist"
spring:
  profiles.active: identity-auth
  security.oauth2.resourceserver.jwt:
    issuer-uri: "http://camunda-keycloak:80/auth/realms/shop"
    jwk-set-uri: "http://camunda-keycloak:80/auth/realms/shop/protocol/openid-connect/certs"
camunda:
  identity: {clientId: "tasklist", audience: "tasklist-api", baseUrl: "http://camunda-identity:80/identity"}
camunda.tasklist:
  identity: {redirectRootUrl: "https://shop.example.com", userAccessRestrictionsEnabled: true}
  elasticsearch: {clusterName: elasticsearch, host: camunda-elasticsearch, port: 9200}
  zeebeElasticsearch: {clusterName: elasticsearch, host: camunda-elasticsearch, port: 9200, prefix: zeebe-record}
  zeebe:
    brokerContactPoint: "camunda-zeebe-gateway:26500"
    restAddress: "http://camunda-zeebe-gateway:8080/zeebe"
  archiver: {ilmEnabled: true, ilmMinAgeForDeleteArchivedIndices: 45d}
management.endpoints.web.exposure.include: health,prometheus,backups
