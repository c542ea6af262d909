//! The functions that read files. A path starts at the root module, even in a module that it calls.

use super::{Evaluator, instance::Scope};
use crate::{
    source::{FileKind, Location},
    topology::formats::terraform::{
        config::{self, read_text},
        limits::{Limit, MAX_LISTED_FILES},
        paths,
        syntax::{self, Expr},
        value::{Cause, Outcome, Stop, Text, Value},
    },
};
use globset::{GlobBuilder, GlobSet};
use std::{
    path::{Path, PathBuf},
    rc::Rc,
};

/// What a look at the file system counts for.
const STEPS_PER_FILE: usize = 100;

const MAX_GLOB_BYTES: usize = 1000;

impl<'a> Evaluator<'a> {
    /// Any other function is unknown.
    pub(super) fn call_on_files(
        &self,
        name: &str,
        arguments: &[Value],
        scope: &Scope<'_, 'a>,
    ) -> Outcome {
        match (name, arguments) {
            ("abspath", [path]) => {
                self.spend_on(path)?;
                Ok(Value::text(&self.absolute(&path.to_text()?)?))
            }
            ("file", [path]) => Ok(Value::Text(self.text_of(&self.resolve(path)?)?)),
            ("fileexists", [path]) => match self.kind_of(&self.resolve(path)?)? {
                Some(FileKind::Folder) => Err(Stop::invalid("the path is that of a folder")),
                kind => Ok(Value::Bool(kind == Some(FileKind::File))),
            },
            ("fileset", [folder, pattern]) => self.matching_files(folder, &pattern.to_text()?),
            ("templatefile", [path, variables]) => {
                let template = self.template_of(&self.resolve(path)?)?;
                let inner = Scope::of_template(scope.instance, variables.unmarked().entries()?);
                let rendered = self.apart(|| self.evaluate(&template, &inner))?;
                Ok(rendered.marked_like([variables]))
            }
            _ => Err(Cause::Function(name.to_owned()).into()),
        }
    }

    pub(super) fn absolute(&self, path: &str) -> Outcome<String> {
        let joined = current_folder()?.join(&self.root.module.folder).join(path);
        Ok(paths::clean(&joined.to_string_lossy()))
    }

    /// The path from the current folder, so that it also names a file in a git revision.
    fn resolve(&self, path: &Value) -> Outcome<PathBuf> {
        self.spend_on(path)?;
        let path = path.to_text()?;
        if path.starts_with('~') {
            return Err(Cause::Unsupported("paths in the home folder").into());
        }
        let joined = config::join(&self.root.module.folder, &path, self.files);
        if joined.is_absolute()
            && let Ok(relative) = joined.strip_prefix(current_folder()?)
        {
            return Ok(relative.to_owned());
        }
        Ok(joined)
    }

    fn kind_of(&self, path: &Path) -> Outcome<Option<FileKind>> {
        self.spend(STEPS_PER_FILE)?;
        self.files.kind(path).map_err(unreadable)
    }

    fn text_of(&self, path: &Path) -> Outcome<Text> {
        if let Some(text) = self.texts.borrow().get(path) {
            return Ok(text.clone());
        }
        if self.kind_of(path)? != Some(FileKind::File) {
            return Err(Stop::invalid("there is no such file"));
        }
        let text = Text::from(read_text(self.files, path).map_err(Cause::Unreadable)?);
        self.spend_on(&Value::Text(text.clone()))?;
        self.texts
            .borrow_mut()
            .insert(path.to_owned(), text.clone());
        self.read_files
            .borrow_mut()
            .insert(path.display().to_string());
        Ok(text)
    }

    fn template_of(&self, path: &Path) -> Outcome<Rc<Expr>> {
        if let Some(template) = self.templates.borrow().get(path) {
            return Ok(template.clone());
        }
        let text = self.text_of(path)?;
        self.spend(text.len())?;
        let file = Location::of_file(&path.display().to_string());
        let template = Rc::new(syntax::parse_template(&text, &file).map_err(unreadable)?);
        let mut templates = self.templates.borrow_mut();
        templates.insert(path.to_owned(), template.clone());
        Ok(template)
    }

    fn matching_files(&self, folder: &Value, pattern: &str) -> Outcome {
        let pattern = paths::clean(pattern);
        let glob = compile(&pattern).ok_or(Cause::Unsupported("this pattern of `fileset`"))?;
        let folder = self.resolve(folder)?;
        if self.kind_of(&folder)? != Some(FileKind::Folder) {
            return Value::set(Vec::new());
        }
        let deepest = if pattern.contains("**") {
            usize::MAX
        } else {
            pattern.matches('/').count()
        };
        let mut found = Vec::new();
        let mut listed = 0;
        let mut pending = vec![String::new()];
        while let Some(prefix) = pending.pop() {
            for entry in self.files.list(&folder.join(&prefix)).map_err(unreadable)? {
                self.spend(STEPS_PER_FILE)?;
                listed += 1;
                if listed > MAX_LISTED_FILES {
                    return Err(Limit::ListedFiles.into());
                }
                let name = format!("{prefix}{}", entry.name);
                if entry.kind == FileKind::File && glob.is_match(&name) {
                    found.push(Value::text(&name));
                } else if entry.kind == FileKind::Folder && name.matches('/').count() < deepest {
                    pending.push(name + "/");
                }
            }
        }
        Value::set(found)
    }
}

/// `None` also for a pattern that leaves its folder.
fn compile(pattern: &str) -> Option<GlobSet> {
    if pattern.starts_with("..") || pattern.starts_with('/') || pattern.len() > MAX_GLOB_BYTES {
        return None;
    }
    let glob = GlobBuilder::new(pattern).literal_separator(true).build();
    GlobSet::builder().add(glob.ok()?).build().ok()
}

fn current_folder() -> Outcome<PathBuf> {
    std::env::current_dir().map_err(unreadable)
}

fn unreadable(error: impl ToString) -> Stop {
    Cause::Unreadable(error.to_string()).into()
}
