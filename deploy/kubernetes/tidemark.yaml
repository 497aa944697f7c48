# Four nodes: one web app, two importers that share the partitions, and one archiver.
# docs/deployment.md describes what to change, and how to create the Secret "tidemark".
apiVersion: v1
kind: ConfigMap
metadata:
  name: tidemark
data:
  application.yaml: |
    camunda.tasklist:
      elasticsearch:
        url: http://camunda-elasticsearch:9200
      zeebe:
        gatewayAddress: camunda-zeebe-gateway:26500
        restAddress: http://camunda-zeebe-gateway:8080
    tidemark:
      temporal:
        address: temporal-frontend:7233
  # Only the web app runs under this profile, so only it needs the Secret.
  application-webapp.yaml: |
    tidemark.web:
      sessionSecret: ${SESSION_SECRET}
      users:
        - name: admin
          passwordHash: ${ADMIN_PASSWORD_HASH}
          roles: [operator]
---
apiVersion: v1
kind: Service
metadata:
  name: tidemark
spec:
  selector: {app.kubernetes.io/name: tidemark, app.kubernetes.io/component: webapp}
  ports:
    - {name: http, port: 80, targetPort: http}
---
# Headless Service for Prometheus's pod discovery and for the importers' StatefulSet.
apiVersion: v1
kind: Service
metadata:
  name: tidemark-nodes
spec:
  clusterIP: None
  selector: {app.kubernetes.io/name: tidemark}
  ports:
    - {name: management, port: 9600, targetPort: management}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: tidemark-webapp
spec:
  replicas: 1
  selector:
    matchLabels: {app.kubernetes.io/name: tidemark, app.kubernetes.io/component: webapp}
  template:
    metadata:
      labels: {app.kubernetes.io/name: tidemark, app.kubernetes.io/component: webapp}
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: tidemark
          image: tidemark
          env:
            - {name: CAMUNDA_TASKLIST_IMPORTERENABLED, value: "false"}
            - {name: CAMUNDA_TASKLIST_ARCHIVERENABLED, value: "false"}
            - {name: SPRING_PROFILES_ACTIVE, value: webapp}
            - name: SESSION_SECRET
              valueFrom:
                secretKeyRef: {name: tidemark, key: sessionSecret}
            - name: ADMIN_PASSWORD_HASH
              valueFrom:
                secretKeyRef: {name: tidemark, key: adminPasswordHash}
          ports:
            - {name: http, containerPort: 8080}
            - {name: management, containerPort: 9600}
          readinessProbe:
            httpGet: {path: /actuator/health/readiness, port: management}
          livenessProbe:
            httpGet: {path: /actuator/health/liveness, port: management}
            timeoutSeconds: 5
          resources:
            requests: {cpu: 250m, memory: 320Mi}
            limits: {memory: 1Gi}
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /usr/local/tasklist/config, readOnly: true}
      volumes:
        - name: config
          configMap: {name: tidemark}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: tidemark-importer
spec:
  replicas: 2 # Change CAMUNDA_TASKLIST_CLUSTERNODE_NODECOUNT with it.
  serviceName: tidemark-nodes
  podManagementPolicy: Parallel
  selector:
    matchLabels: {app.kubernetes.io/name: tidemark, app.kubernetes.io/component: importer}
  template:
    metadata:
      labels: {app.kubernetes.io/name: tidemark, app.kubernetes.io/component: importer}
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: tidemark
          image: tidemark
          env:
            - {name: CAMUNDA_TASKLIST_WEBAPPENABLED, value: "false"}
            - {name: CAMUNDA_TASKLIST_ARCHIVERENABLED, value: "false"}
            - {name: CAMUNDA_TASKLIST_CLUSTERNODE_NODECOUNT, value: "2"}
            - name: CAMUNDA_TASKLIST_CLUSTERNODE_CURRENTNODEID
              valueFrom:
                fieldRef:
                  fieldPath: metadata.labels['apps.kubernetes.io/pod-index']
          ports:
            - {name: management, containerPort: 9600}
          readinessProbe:
            httpGet: {path: /actuator/health/readiness, port: management}
          livenessProbe:
            httpGet: {path: /actuator/health/liveness, port: management}
            timeoutSeconds: 5
          resources:
            requests: {cpu: 250m, memory: 320Mi}
            limits: {memory: 1Gi}
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /usr/local/tasklist/config, readOnly: true}
      volumes:
        - name: config
          configMap: {name: tidemark}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: tidemark-archiver
spec:
  replicas: 1
  selector:
    matchLabels: {app.kubernetes.io/name: tidemark, app.kubernetes.io/component: archiver}
  template:
    metadata:
      labels: {app.kubernetes.io/name: tidemark, app.kubernetes.io/component: archiver}
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: tidemark
          image: tidemark
          env:
            - {name: CAMUNDA_TASKLIST_WEBAPPENABLED, value: "false"}
            - {name: CAMUNDA_TASKLIST_IMPORTERENABLED, value: "false"}
          ports:
            - {name: management, containerPort: 9600}
          readinessProbe:
            httpGet: {path: /actuator/health/readiness, port: management}
          livenessProbe:
            httpGet: {path: /actuator/health/liveness, port: management}
            timeoutSeconds: 5
          resources:
            requests: {cpu: 250m, memory: 320Mi}
            limits: {memory: 1Gi}
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /usr/local/tasklist/config, readOnly: true}
      volumes:
        - name: config
          configMap: {name: tidemark}
