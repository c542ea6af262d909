//! A picture of a topology, as Mermaid, DOT or SVG.
