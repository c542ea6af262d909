//! Taking up `lint` on an old system: groups, baselines, settings, SARIF and annotations.
