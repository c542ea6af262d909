//! Paths as Terraform writes them: with `/`, and cleaned without a look at the disk.

/// Takes out each `.`, and each `..` with the name before it. The empty path becomes `.`.
pub fn clean(path: &str) -> String {
    let is_absolute = path.starts_with('/');
    let mut names = Vec::new();
    for name in path.split('/') {
        match name {
            "" | "." => {}
            ".." if names.last().is_some_and(|last| *last != "..") => drop(names.pop()),
            ".." if is_absolute => {}
            _ => names.push(name),
        }
    }
    if is_absolute {
        format!("/{}", names.join("/"))
    } else if names.is_empty() {
        ".".to_owned()
    } else {
        names.join("/")
    }
}

pub fn basename(path: &str) -> String {
    let last = path.rsplit('/').find(|name| !name.is_empty());
    let otherwise = if path.is_empty() { "." } else { "/" };
    last.unwrap_or(otherwise).to_owned()
}

pub fn dirname(path: &str) -> String {
    clean(path.rfind('/').map_or("", |slash| &path[..=slash]))
}
