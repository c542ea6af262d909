//! One tree of YAML values, each with its line, as Kubernetes and Helm read them.
