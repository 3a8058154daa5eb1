apiVersion: v2
name: npud
description: Offers a node pool's Huawei Ascend NPUs to Kubernetes, and keeps broken ones away from workloads.
type: application
version: 0.1.0
appVersion: 0.1.0
# The "-0" admits vendors' builds, such as v1.25.3-r0.
kubeVersion: ">=1.17.0-0"
keywords: [ascend, npu, device-plugin]
