//! `#[cuda_module]`: declares `LoadedModule` and its loaders.
//!
//! It only tags each `#[kernel]` and `#[constant]`, which then adds its own methods. They expand
//! after rustc has applied `cfg`, so nothing here has to imitate that.

use std::collections::HashSet;

use proc_macro2::{Delimiter, Group, Ident, Span, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::parse::{Parse, ParseStream, Parser};
use syn::{Attribute, ImplItem, Item, Meta, Token, UseTree, Visibility};

use crate::syntax::{self, Errors, Function};

/// The functions that the outermost module gains.
const LOADERS: [&str; 3] = ["load", "load_named", "from_module"];

/// An inline module.
struct Module {
    attrs: Vec<Attribute>,
    vis: Visibility,
    name: Ident,
    braces: Group,
    inner_attrs: Vec<Attribute>,
    members: Vec<Member>,
}

enum Member {
    Module(Module),
    Function(Box<Function>),
    Other(Box<Item>),
}

impl Parse for Module {
    fn parse(input: ParseStream) -> syn::Result<Self> {
        let attrs = input.call(Attribute::parse_outer)?;
        let (vis, _, name) = (input.parse()?, input.parse::<Token![mod]>()?, input.parse()?);
        let braces = syntax::braces(input.parse()?).ok_or_else(|| input.error("expected `{`"))?;
        let contents = |input: ParseStream| {
            let (inner_attrs, mut members) = (input.call(Attribute::parse_inner)?, Vec::new());
            while !input.is_empty() {
                members.push(input.parse()?);
            }
            Ok((inner_attrs, members))
        };
        let (inner_attrs, members) = contents.parse2(braces.stream())?;
        Ok(Self { attrs, vis, name, braces, inner_attrs, members })
    }
}

impl Parse for Member {
    fn parse(input: ParseStream) -> syn::Result<Self> {
        Ok(if is_own_module(&input.fork()) {
            Self::Module(input.parse()?)
        } else if input.fork().parse::<Function>().is_ok() {
            Self::Function(input.parse()?)
        } else {
            Self::Other(input.parse()?)
        })
    }
}

/// Whether an inline module comes next, other than one with a `#[cuda_module]` of its own.
fn is_own_module(input: ParseStream) -> bool {
    let attrs = input.call(Attribute::parse_outer).unwrap_or_default();
    input.parse::<Visibility>().is_ok()
        && input.peek(Token![mod])
        && input.peek3(syn::token::Brace)
        && !has_attribute(quote!(#(#attrs)*), "cuda_module")
}

pub fn expand(arguments: TokenStream, item: TokenStream) -> TokenStream {
    let mut errors = Errors::default();
    if !arguments.is_empty() {
        errors.add(arguments, "`#[cuda_module]` takes no arguments");
    }
    if !(|input: ParseStream| Ok(is_own_module(input) && input.parse::<TokenStream>().is_ok()))
        .parse2(item.clone())
        .unwrap_or(false)
    {
        let message = "`#[cuda_module]` goes once on an inline module: `mod kernels { .. }`";
        errors.take::<()>(Err(syn::Error::new(Span::call_site(), message)));
        return quote!(#errors #item);
    }
    let Some(module) = errors.take(syn::parse2::<Module>(item.clone())) else {
        return quote!(#errors #item);
    };
    let mut found = Found::default();
    let name = module.name.clone();
    let module = module.expand(true, &mut found, &mut errors);
    if !found.kernel {
        errors.add(name, "this `#[cuda_module]` has no `#[kernel]` function in it");
    }
    quote!(#errors #module)
}

/// What a module holds, its inline submodules included.
#[derive(Default)]
struct Found {
    kernel: bool,
    constant: bool,
    contract: bool,
}

impl Module {
    fn expand(self, is_root: bool, outer: &mut Found, errors: &mut Errors) -> TokenStream {
        let Self { attrs, vis, name, braces, inner_attrs, members } = self;
        let mut names = Names::of(&members, is_root);
        let mut found = Found::default();
        let mut items = TokenStream::new();
        for member in members {
            items.extend(match member {
                Member::Module(module) => module.expand(false, &mut found, errors),
                Member::Function(function) => {
                    let Function { attrs, vis, sig, body } = *function;
                    let (attrs, name) = (quote!(#(#attrs)*), &sig.ident);
                    let chosen = has_attribute(attrs.clone(), "kernel")
                        .then(|| names.choose(name, is_root, errors));
                    let attrs =
                        found.tag(attrs, chosen.as_ref().map_or(Some(&quote!()), Option::as_ref));
                    quote!(#attrs #vis #sig #body)
                }
                Member::Other(item) if matches!(*item, Item::Static(_) | Item::Macro(_)) => {
                    found.tag(item.to_token_stream(), Some(&quote!()))
                }
                Member::Other(item) => item.to_token_stream(),
            });
        }
        if is_root || found.kernel || found.constant {
            items.extend(host_items(is_root, found.contract, &mut names));
        }
        outer.kernel |= found.kernel;
        outer.constant |= found.constant;
        outer.contract |= found.contract;
        let contents = syntax::refill(&braces, quote!(#(#inner_attrs)* #items));
        let keyword = Token![mod](name.span());
        quote!(#(#attrs)* #vis #keyword #name #contents)
    }
}

impl Found {
    /// Tags the `#[kernel]` and `#[constant]` attributes in `tokens`, at any depth, so that it
    /// also serves a macro's definition and arguments. Kernels are left alone if `names` is `None`.
    fn tag(&mut self, tokens: TokenStream, names: Option<&TokenStream>) -> TokenStream {
        let tagged = map_attributes(tokens, &mut |meta| {
            let path = meta.path();
            self.contract |= syntax::ends_with(path, "launch_contract");
            if syntax::ends_with(path, "kernel") {
                self.kernel = true;
            } else if syntax::ends_with(path, "constant") {
                self.constant = true;
            } else {
                return None;
            }
            let (names, arguments) = (names?, syntax::arguments(meta).ok()?);
            let mut list = Group::new(Delimiter::Parenthesis, quote!(__module(#names), #arguments));
            list.set_span(syn::spanned::Spanned::span(meta));
            Some(quote!(#path #list))
        });
        tagged.unwrap_or_else(|unchanged| unchanged)
    }
}

fn has_attribute(tokens: TokenStream, name: &str) -> bool {
    let mut found = false;
    let _ = map_attributes(tokens, &mut |meta| {
        found |= syntax::ends_with(meta.path(), name);
        None
    });
    found
}

/// Replaces each attribute for which `map` gives something, looking into `cfg_attr` too.
/// If there is none, the tokens come back as the error, with their spans intact.
fn map_attributes(
    tokens: TokenStream,
    map: &mut impl FnMut(&Meta) -> Option<TokenStream>,
) -> Result<TokenStream, TokenStream> {
    let (mut after_hash, mut changed) = (false, false);
    let trees = tokens.clone().into_iter().map(|tree| {
        let is_attribute = std::mem::replace(&mut after_hash, syntax::is_punct(&tree, '#'));
        let TokenTree::Group(group) = &tree else { return tree };
        let contents = if is_attribute && group.delimiter() == Delimiter::Bracket {
            map_meta(group.stream(), map)
        } else {
            map_attributes(group.stream(), map).ok()
        };
        changed |= contents.is_some();
        contents.map_or(tree.clone(), |contents| syntax::refill(group, contents).into())
    });
    let mapped = trees.collect();
    if changed { Ok(mapped) } else { Err(tokens) }
}

fn map_meta(
    tokens: TokenStream,
    map: &mut impl FnMut(&Meta) -> Option<TokenStream>,
) -> Option<TokenStream> {
    let mut meta: Meta = syn::parse2(tokens).ok()?;
    let Meta::List(list) = &mut meta else { return map(&meta) };
    if !list.path.is_ident("cfg_attr") {
        return map(&meta);
    }
    let trees = Vec::from_iter(list.tokens.clone());
    let mut parts = trees.split(|tree| syntax::is_punct(tree, ',')).map(|part| quote!(#(#part)*));
    let condition = parts.next()?;
    let attrs = parts.map(|part| map_meta(part.clone(), map).unwrap_or(part));
    list.tokens = quote!(#condition, #(#attrs),*);
    Some(meta.to_token_stream())
}

/// The names that a module's own items take. What Warplift adds to cuda-oxide's gives way to them.
#[derive(Default)]
struct Names {
    methods: HashSet<String>,
    values: HashSet<String>,
}

impl Names {
    fn of(members: &[Member], is_root: bool) -> Self {
        let mut names = Self::default();
        names.values.extend(LOADERS.iter().filter(|_| is_root).map(|name| name.to_string()));
        for member in members {
            match member {
                Member::Function(function) => {
                    let (attrs, name) = (&function.attrs, syntax::plain(&function.sig.ident));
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
    fn free(&self, mut wanted: String) -> Ident {
        while self.methods.contains(&wanted) {
            wanted.push('_');
        }
        Ident::new(&wanted, Span::call_site())
    }

    /// The arguments of a kernel's tag: its safe launch's name, and its function's if that must
    /// change. `None` if it can have no launch methods.
    fn choose(&self, kernel: &Ident, is_root: bool, errors: &mut Errors) -> Option<TokenStream> {
        let name = syntax::plain(kernel);
        if name == "as_cuda_module" || (name == "from_parent" && !is_root) {
            errors.add(kernel, format!("`LoadedModule` has its own `{name}`: rename the kernel"));
            return None;
        }
        let checked = self.free(format!("{name}_checked"));
        let function = self.values.contains(&name).then(|| syntax::derived("__", kernel, "_body"));
        Some(quote!(#checked #function))
    }
}

fn host_items(is_root: bool, has_contract: bool, names: &mut Names) -> TokenStream {
    let private = syntax::private();
    let (context, module) = (
        quote!(&#private::Arc<#private::CudaContext>),
        quote!(#private::Arc<#private::CudaModule>),
    );
    let loaded = quote!(::core::result::Result<LoadedModule, #private::EmbeddedModuleError>);
    let wrapped = quote!(::core::result::Result<LoadedModule, #private::DriverError>);
    let (ctx, given) = (syntax::local("ctx"), syntax::local("module"));
    let new = names.free("new".into());

    let from_parent = (!is_root).then(|| {
        let parent = syntax::local("parent");
        quote! {
            /// The kernels of this module, from the code that its parent has loaded.
            pub fn from_parent(#parent: &super::LoadedModule) -> #wrapped {
                ::core::result::Result::Ok(Self { __kernels: ::core::clone::Clone::clone(&#parent.__kernels) })
            }
        }
    });
    let loaders = is_root.then(|| {
        let safety = "\n# Safety\nThe code must be that of this module's kernels.";
        let (unsafety, safety) = if has_contract { (quote!(unsafe), safety) } else { (quote!(), "") };
        quote! {
            /// Loads the kernels that are built into this program.
            #[doc = #safety]
            pub #unsafety fn load(#ctx: #context) -> #loaded {
                LoadedModule::#new(#ctx)
            }

            /// As `load`. A program has one image, which holds the kernels of every package.
            #[doc = #safety]
            pub #unsafety fn load_named(#ctx: #context, _package: &::core::primitive::str) -> #loaded {
                LoadedModule::#new(#ctx)
            }

            /// Finds the kernels in code that is already loaded.
            #[doc = #safety]
            pub #unsafety fn from_module(#given: #module) -> #wrapped {
                ::core::result::Result::Ok(LoadedModule { __kernels: #private::Kernels::new(#given) })
            }
        }
    });
    quote! {
        /// This module's kernels, loaded into a context and ready to launch.
        #[derive(::core::clone::Clone, ::core::fmt::Debug)]
        pub struct LoadedModule {
            __kernels: #private::Kernels,
        }

        impl LoadedModule {
            /// Loads the kernels that are built into this program.
            pub fn #new(#ctx: #context) -> #loaded {
                #private::Kernels::embedded(#ctx).map(|__kernels| Self { __kernels })
            }

            /// The loaded code.
            pub fn as_cuda_module(&self) -> &#module {
                self.__kernels.module()
            }

            #from_parent
        }

        #loaders
    }
}
