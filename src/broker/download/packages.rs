//! The packages that routeproof may download, each pinned by its checksum.

use crate::rabbitmq::Series;

const LINUX_64: &str = include_str!("linux-64.txt");

pub struct Package {
    /// Within the channel, such as `linux-64/erlang-27.3-0.conda`.
    pub path: &'static str,
    pub sha256: &'static str,
    pub bytes: u64,
}

impl Package {
    pub fn file_name(&self) -> &'static str {
        self.path.rsplit('/').next().unwrap_or(self.path)
    }

    /// Micromamba unpacks and links the others, and is no part of the installation.
    pub fn is_installer(&self) -> bool {
        self.file_name().starts_with("micromamba-")
    }
}

/// There are none for a series or a platform that is not pinned.
pub fn of_series(series: Series) -> Vec<Package> {
    if !cfg!(all(target_os = "linux", target_arch = "x86_64")) {
        return Vec::new();
    }
    let wanted = series.to_string();
    let package = |row: &'static str| match row.split_whitespace().collect::<Vec<_>>()[..] {
        [series, sha256, bytes, path] if series.split(',').any(|name| name == wanted) => {
            let bytes = bytes.parse().ok()?;
            Some(Package {
                path,
                sha256,
                bytes,
            })
        }
        _ => None,
    };
    LINUX_64.lines().filter_map(package).collect()
}
