# In the format that Camunda's chart 8.7 renders: Identity, tenants, a context path, an Elasticsearch with a password.
server.servlet.contextPath: "/tasklist"
management.server.base-path: "/tasklist"
spring:
  servlet.multipart: {max-file-size: "10MB", max-request-size: "10MB"}
  profiles.active: identity-auth
  security.oauth2.resourceserver.jwt:
    issuer-uri: "http://camunda-keycloak:80/auth/realms/shop"
    jwk-set-uri: "http://camunda-keycloak:80/auth/realms/shop/protocol/openid-connect/certs"
camunda:
  identity: {clientId: "tasklist", audience: "tasklist-api"}
camunda.database: {type: elasticsearch, clusterName: elasticsearch, username: "shop", url: "http://search:9200"}
camunda.tasklist:
  multiTenancy.enabled: true
  identity: {redirectRootUrl: "https://shop.example.com", userAccessRestrictionsEnabled: true}
  elasticsearch: {clusterName: elasticsearch, host: search, port: 9200, url: "http://search:9200", username: "shop"}
  zeebeElasticsearch: {clusterName: elasticsearch, host: search, port: 9200, url: "http://search:9200", username: "shop", prefix: zeebe-record}
  zeebe:
    gatewayAddress: "camunda-zeebe-gateway:26500"
    restAddress: "http://camunda-zeebe-gateway:8080/zeebe"
management.endpoints.web.exposure.include: health,prometheus,backups
