# The configuration of a running `tidemark demo`. Zeebe's gateway and OSDU are simulated in the demo's process.
camunda.tasklist:
  importerEnabled: true
  archiverEnabled: true
  elasticsearch:
    url: {{.Cluster.URL}}
  zeebe:
    restAddress: {{.Gateway.RESTAddress}}
    gatewayAddress: {{.Gateway.GatewayAddress}}
tidemark:
  web:
    listen: {{.Listen}}
  temporal:
    address: {{.Temporal.Address}}
    uiUrl: {{.Temporal.UIURL}}
  osdu:
    url: {{.OSDU.URL}}
    dataPartitionId: {{.OSDU.DataPartitionID}}
    token: {{.OSDU.Token.Reveal}}
    kinds:
      - {kind: "osdu:wks:master-data--Well:1.*.*", layer: wells, layerId: 1, geometryType: Point, batchSize: 1005}
      - {kind: "osdu:wks:master-data--Field:1.*.*", layer: fields, geometryType: Polygon}
      - {kind: "osdu:wks:master-data--SeismicAcquisitionSurvey:1.*.*", layer: surveys, geometryType: LineString}
