# In the format that Camunda's chart 8.6 renders: no Identity, and Amazon OpenSearch Service.
spring.profiles.active: auth
camunda.database: {type: opensearch, url: "https://search.example.com:443"}
camunda.tasklist:
  identity: {redirectRootUrl: "http://localhost:8082", userAccessRestrictionsEnabled: true}
  database: opensearch
  opensearch: {url: "https://search.example.com:443", awsEnabled: true}
  zeebeOpensearch: {url: "https://search.example.com:443"}
  zeebe:
    gatewayAddress: "camunda-zeebe-gateway:26500"
    restAddress: "http://camunda-zeebe-gateway:8080"
management.endpoints.web.exposure.include: health,prometheus,backups
