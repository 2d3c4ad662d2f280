# For kube-apiserver's --audit-policy-file. If you have a policy, put these rules before your own.
apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
omitManagedFields: true
rules:
  # Not nodes/status, which is mostly heartbeats; and not Pods, whose bodies can hold secrets.
  - level: RequestResponse
    verbs: [create, update, patch, delete, deletecollection]
    resources:
      - resources: [nodes]
      - group: machine.openshift.io
        resources: [machines, machines/status, machinesets, machinesets/status]
      - group: cluster.x-k8s.io
        resources: [machines, machines/status, machinesets, machinesets/status, machinepools]
      - group: karpenter.sh
        resources: [nodeclaims, nodeclaims/status, nodepools]
