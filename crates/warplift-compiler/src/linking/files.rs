//! Joins the linked files' PTX to a module's, so that the driver and the simulator load one text.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::LinkedFile;
use super::ptx::{self, Item, Kind, Linkage, Unit};
use super::signature::Prototype;
use crate::Diagnostic;
use crate::diagnostic::{Errors, Result};
use crate::traverse::postorder;

/// What the driver gives to every module.
pub const DRIVER_FUNCTIONS: [&str; 4] = ["malloc", "free", "vprintf", "__assertfail"];

/// A file, and an item of it.
type Index = (usize, usize);

/// All the linked files.
#[derive(Default)]
pub struct Files<'a> {
    files: Vec<(&'a LinkedFile, Unit)>,
    /// The definitions that other files can see.
    visible: HashMap<String, Index>,
    /// For each file, what each of its names stands for.
    scopes: Vec<HashMap<String, Index>>,
}

impl<'a> Files<'a> {
    pub fn read(linked: &'a [LinkedFile]) -> Result<Self> {
        let mut all = Self::default();
        for file in linked {
            let unit = Unit::read(&file.ptx).map_err(|why| {
                Diagnostic::error(format!("can't link `{}` as PTX: {why}", file.name))
            })?;
            all.files.push((file, unit));
        }
        let mut visible = HashMap::new();
        let mut errors = Vec::new();
        for linkage in [Linkage::Visible, Linkage::Weak] {
            for (index, item) in all.items() {
                if item.linkage != linkage || item.kind == Kind::Prototype {
                    continue;
                }
                let first = *visible.entry(item.name.clone()).or_insert(index);
                if first != index && linkage == Linkage::Visible {
                    let [a, b] = [first, index].map(|index| all.file(index));
                    let name = &item.name;
                    errors.push(Diagnostic::error(format!("`{a}` and `{b}` both define `{name}`")));
                }
            }
        }
        let mut scopes = vec![HashMap::new(); linked.len()];
        for (index, item) in all.items() {
            let meant = match (item.linkage, item.kind) {
                (Linkage::Local, Kind::Prototype) => continue,
                (Linkage::Local, _) => index,
                _ => visible.get(&item.name).copied().unwrap_or(index),
            };
            scopes[index.0].insert(item.name.clone(), meant);
            if item.kind != Kind::Variable && all.carriers(index) != all.carriers(meant) {
                let [a, b] = [index, meant].map(|index| all.file(index));
                let name = &item.name;
                let message = format!("`{a}` and `{b}` give `{name}` different signatures");
                errors.push(Diagnostic::error(message));
            }
        }
        Errors::check(errors)?;
        Ok(Self { visible, scopes, ..all })
    }

    fn items(&self) -> impl Iterator<Item = (Index, &Item)> {
        let files = self.files.iter().enumerate();
        files.flat_map(|(file, (_, unit))| {
            unit.items.iter().enumerate().map(move |(at, item)| ((file, at), item))
        })
    }

    pub fn item(&self, (file, at): Index) -> &Item {
        &self.files[file].1.items[at]
    }

    pub fn file(&self, (file, _): Index) -> &'a str {
        &self.files[file].0.name
    }

    pub fn target(&self, (file, _): Index) -> &str {
        &self.files[file].1.target
    }

    pub fn names(&self) -> Vec<&'a str> {
        self.files.iter().map(|(file, _)| &*file.name).collect()
    }

    fn carriers(&self, index: Index) -> Option<Vec<super::signature::Carrier>> {
        self.files[index.0].1.carriers(self.item(index))
    }

    /// The definition that other files see by this name.
    pub fn definition(&self, name: &str) -> Option<Index> {
        self.visible.get(name).copied()
    }

    /// The functions and variables that other files can see, by name.
    pub fn definitions(&self) -> BTreeMap<&str, Index> {
        self.visible.iter().map(|(name, &index)| (&**name, index)).collect()
    }

    /// Whether an item only declares what no linked file defines.
    pub fn is_missing(&self, index: Index) -> bool {
        let item = self.item(index);
        (item.linkage == Linkage::Extern || item.kind == Kind::Prototype)
            && item.linkage != Linkage::Local
            && !self.visible.contains_key(&item.name)
    }

    /// The declarations of a function that the files leave to Rust.
    pub fn requests(&self, name: &str) -> Vec<Index> {
        let declared = self.scopes.iter().filter_map(|scope| scope.get(name).copied());
        declared
            .filter(|&index| self.is_missing(index) && self.item(index).kind != Kind::Variable)
            .collect()
    }

    /// A function's signature, or else why it has none that C could call.
    pub fn prototype(&self, index: Index) -> std::result::Result<Prototype<'a>, String> {
        let item = self.item(index);
        let carriers = match item.kind {
            Kind::Variable => return Err("it is a variable there".into()),
            Kind::Entry => return Err("it is a kernel there, which only the host launches".into()),
            _ => {
                self.carriers(index).ok_or("its parameters there are not those of a C function")?
            }
        };
        let types = self.files[index.0].0.types.get(&item.name);
        Ok(Prototype { carriers, types: types.map(Vec::as_slice) })
    }

    /// The files' kernels and all that they or `called` reach, each after what it refers to.
    pub fn reach<'n>(&self, called: impl Iterator<Item = &'n str>) -> Vec<Index> {
        let entries = self.items().filter(|(_, item)| item.kind == Kind::Entry);
        let entries = entries.filter_map(|(_, item)| self.definition(&item.name));
        let mut roots: Vec<_> =
            called.filter_map(|name| self.definition(name)).chain(entries).collect();
        roots.sort();
        postorder(roots, |index: Index| {
            let text = &self.files[index.0].1.text[self.item(index).span.clone()];
            let used = ptx::names(text).filter_map(|(_, name)| self.scopes[index.0].get(name));
            Vec::from_iter(used.copied()).into_iter().rev()
        })
    }

    /// Adds to a module what it needs of the files, and makes its `exported` functions visible.
    pub fn join(&self, code: &str, exported: &[&str]) -> Result<String> {
        let own = Unit::read(code).map_err(|why| Diagnostic::bug(format!("our PTX, {why}")))?;
        let is_extern = |item: &&Item| item.linkage == Linkage::Extern;
        let kept = self.reach(own.items.iter().filter(is_extern).map(|item| &*item.name));
        let defined = own.items.iter().filter(|item| !is_extern(item));
        let defined: HashMap<_, _> = defined.map(|item| (&*item.name, item)).collect();
        let renamed = self.rename(&own, &kept);
        let visibility = |item: &Item| match item.linkage {
            Linkage::Local if exported.contains(&&*item.name) => ".visible ",
            _ => "",
        };

        // PTX wants each name declared before it is used.
        let mut prototypes = String::new();
        let mut bodies = String::new();
        let mut declared = HashSet::new();
        let mut version = own.version;
        for &index in &kept {
            let item = self.item(index);
            let unit = &self.files[index.0].1;
            let text = |end| spell(&unit.text[item.span.start..end], &renamed[index.0]);
            version = version.max(unit.version);
            if item.linkage != Linkage::Local && !declared.insert(&*item.name) {
                continue;
            }
            match defined.get(&*item.name).filter(|_| item.linkage != Linkage::Local) {
                Some(ours) if self.is_missing(index) => {
                    let head = code[ours.span.start..ours.body].trim_end();
                    prototypes += &format!("{}{head};\n", visibility(ours));
                }
                Some(_) => {
                    let name = &item.name;
                    let file = self.file(index);
                    let message = format!("`{file}` and the Rust program both define `{name}`");
                    return Err(Diagnostic::error(message).help("rename one of them").into());
                }
                None => {
                    if item.kind == Kind::Function {
                        prototypes += &format!("{};\n", text(item.body).trim_end());
                    }
                    let is_prototype = item.kind == Kind::Prototype;
                    *if is_prototype { &mut prototypes } else { &mut bodies } +=
                        &text(item.span.end);
                }
            }
        }

        let head =
            code[..own.start].replacen(&ptx::directive(own.version), &ptx::directive(version), 1);
        let mut out = format!("{head}\n\n{prototypes}{bodies}");
        let mut done = own.start;
        for item in &own.items {
            out += &code[done..item.span.start];
            out += visibility(item);
            let is_replaced = is_extern(&item) && declared.contains(&*item.name);
            done = if is_replaced { item.span.end } else { item.span.start };
        }
        Ok(out + &code[done..])
    }

    /// For each file, new names for those of its own that others have too.
    fn rename(&self, own: &Unit, kept: &[Index]) -> Vec<HashMap<&str, String>> {
        let (local, shared): (Vec<Index>, Vec<Index>) =
            kept.iter().partition(|&&index| self.item(index).linkage == Linkage::Local);
        let others = shared.iter().map(|&index| self.item(index)).chain(&own.items);
        let mut taken: HashSet<_> = others.map(|item| item.name.clone()).collect();
        let mut renamed = vec![HashMap::new(); self.files.len()];
        for index in local {
            let name = &*self.item(index).name;
            if !taken.insert(name.into()) {
                let mut names = (1..).map(|number| format!("{name}$file{number}"));
                renamed[index.0]
                    .extend(names.find(|new| taken.insert(new.clone())).map(|new| (name, new)));
            }
        }
        renamed
    }
}

/// An item's text with its new names. Its `.loc` lines go, as they count another module's files.
fn spell(text: &str, renamed: &HashMap<&str, String>) -> String {
    let mut out = String::new();
    let mut done = 0;
    for (at, name) in ptx::names(text) {
        if let Some(new) = renamed.get(name) {
            out.extend([&text[done..at], new]);
            done = at + name.len();
        }
    }
    out += &text[done..];
    let is_kept = |line: &&str| !matches!(line.split_whitespace().next(), None | Some(".loc"));
    out.lines().filter(is_kept).flat_map(|line| [line.trim_end(), "\n"]).collect()
}
