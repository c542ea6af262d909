//! A loopback proxy that reads the frames between an application and a node.
