//! Keeps generated names from clashing with a module's own.

use std::collections::HashSet;

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, quote};
use syn::{ImplItem, Item, UseTree};

use super::Member;
use super::tags::has_attribute;
use crate::syntax::{self, Errors};

/// The functions that the outermost module gains.
const LOADERS: [&str; 5] = ["load", "load_named", "from_module", "load_async", "load_async_named"];

/// The names that a module's own items take. A generated name that would clash with one gains a `_`.
#[derive(Default)]
pub struct Names {
    methods: HashSet<String>,
    values: HashSet<String>,
}

impl Names {
    pub fn of(members: &[Member], is_root: bool) -> Self {
        let mut names = Self::default();
        names.values.extend(LOADERS.iter().filter(|_| is_root).map(|name| name.to_string()));
        for member in members {
            match member {
                Member::Function(function) => {
                    let attrs = &function.attrs;
                    let name = syntax::plain(&function.sig.ident);
                    if has_attribute(quote!(#(#attrs)*), "kernel") {
                        let prepare = format!("prepare_{name}");
                        names.methods.extend([format!("{name}_unchecked"), prepare, name]);
                    } else {
                        names.values.insert(name);
                    }
                }
                Member::Other(item) => names.add(item),
                Member::Module(_) => {}
            }
        }
        names
    }

    fn add(&mut self, item: &Item) {
        match item {
            Item::Use(import) => self.add_imports(&import.tree),
            Item::Impl(block)
                if syntax::any_ident(block.self_ty.to_token_stream(), &|name| {
                    name == "LoadedModule"
                }) =>
            {
                self.methods.extend(block.items.iter().filter_map(|item| match item {
                    ImplItem::Fn(method) => Some(syntax::plain(&method.sig.ident)),
                    _ => None,
                }));
            }
            Item::Static(item) => {
                self.methods.insert(format!("set_{}", syntax::plain(&item.ident).to_lowercase()));
            }
            _ => {}
        }
    }

    fn add_imports(&mut self, tree: &UseTree) {
        match tree {
            UseTree::Path(path) => self.add_imports(&path.tree),
            UseTree::Group(group) => group.items.iter().for_each(|tree| self.add_imports(tree)),
            UseTree::Name(syn::UseName { ident })
            | UseTree::Rename(syn::UseRename { rename: ident, .. }) => {
                self.values.insert(syntax::plain(ident));
            }
            UseTree::Glob(_) => {}
        }
    }

    /// `wanted`, with as many `_` after it as make it a free method name.
    pub fn free(&self, mut wanted: String) -> Ident {
        while self.methods.contains(&wanted) {
            wanted.push('_');
        }
        Ident::new(&wanted, Span::call_site())
    }

    /// The arguments of a kernel's tag: its safe launch's name, and its function's if that must
    /// change. `None` if it can have no launch methods.
    pub fn choose(
        &self,
        kernel: &Ident,
        is_root: bool,
        errors: &mut Errors,
    ) -> Option<TokenStream> {
        let name = syntax::plain(kernel);
        if name == "as_cuda_module" || (name == "from_parent" && !is_root) {
            errors.add(kernel, format!("`LoadedModule` has its own `{name}`: rename the kernel"));
            return None;
        }
        let mut checked = self.free(format!("{name}_checked"));
        // An editor's "go to definition" follows this.
        checked.set_span(kernel.span());
        let function = self.values.contains(&name).then(|| syntax::derived("__", kernel, "_body"));
        Some(quote!(#checked #function))
    }
}
