//! `#[kernel]`: checks a function, and surrounds it with what the compiler and the host need.

mod entry;
mod grid_constant;
mod launch;
mod lazy;
mod lifetimes;
mod options;
mod param;
mod requires;

use proc_macro2::{Ident, Span, TokenStream};
use quote::quote;
use syn::visit::Visit;
use syn::{
    Attribute, Expr, ExprLit, FnArg, Generics, Lit, ReturnType, Safety, Signature, Type,
    parse_quote,
};

use self::options::Options;
use self::param::{Param, Spelling};
use crate::config::Config;
use crate::syntax::{self, Errors, Function};
use crate::unroll;

const CLIPPYS_MOST_ARGUMENTS: usize = 7;

/// A kernel, as the code around it sees it.
struct Kernel {
    name: Ident,
    /// The name of the user's function, which is `name` unless its module needs that.
    function: Ident,
    vis: TokenStream,
    summary: String,
    is_unsafe: bool,
    generics: Generics,
    params: Vec<Param>,
    options: Options,
    config: Config,
    /// The `descriptor::Requirement` of each comparison in its contract.
    requires: Vec<TokenStream>,
    /// Whether an error was reported. Then items are declared with no contents, so that neither
    /// they nor their users cause more errors.
    broken: bool,
    private: TokenStream,
}

pub fn expand(arguments: TokenStream, item: TokenStream) -> TokenStream {
    let mut errors = Errors::default();
    let Ok(mut function) = syn::parse2::<Function>(item.clone()) else {
        let message = "`#[kernel]` goes on a function with a body: a kernel is what a launch runs";
        let error = syn::Error::new(Span::call_site(), message).to_compile_error();
        return quote!(#error #item);
    };
    check_attributes(&mut function.attrs, &mut errors);
    check_signature(&function.sig, &mut errors);
    let generics = function.sig.generics.clone();
    function.body = unroll::rewrite(&function.body, &function.sig, &mut errors);
    let options = Options::read(arguments, &generics, &mut errors);
    let config = Config::read(&mut function.attrs, &mut errors);
    if function.sig.receiver().is_some() {
        // An `impl` block has no room for the other items.
        return quote!(#errors #function);
    }

    let mut params = Vec::new();
    for input in &mut function.sig.inputs {
        if let FnArg::Typed(input) = input {
            let by_value = grid_constant::take(input, &mut errors);
            let passed = by_value.as_ref().unwrap_or(input);
            let param = Param::new(&params, passed, &generics, &function.body);
            params.push(Param { is_borrowed: by_value.is_some(), ..param });
        }
    }
    let renamed = options.module.as_ref().and_then(|member| member.function.clone());
    let mut kernel = Kernel {
        name: function.sig.ident.clone(),
        function: renamed.unwrap_or_else(|| function.sig.ident.clone()),
        vis: syntax::as_generated(&function.vis),
        summary: summary(&function.attrs),
        is_unsafe: matches!(function.sig.safety, Safety::Unsafe(_)),
        generics,
        params,
        options,
        config,
        requires: Vec::new(),
        broken: false,
        private: syntax::private(),
    };
    kernel.check_params(&function.sig, &mut errors);
    let comparisons = kernel.config.contract.iter().flat_map(|contract| &contract.requires);
    let requirement = |comparison| errors.take(requires::requirement(&kernel, comparison));
    kernel.requires = comparisons.filter_map(requirement).collect();
    kernel.broken = errors.any();
    kernel.adapt(&mut function);
    let entry = kernel.entry_items();
    let launch = kernel.options.module.is_some().then(|| kernel.launch_items());
    quote!(#errors #function #entry #launch)
}

/// The first paragraph of the kernel's documentation. The rest would repeat its doctests.
fn summary(attrs: &[Attribute]) -> String {
    let docs = attrs.iter().filter(|attr| attr.path().is_ident("doc"));
    let texts = docs.filter_map(|doc| match &doc.meta.require_name_value().ok()?.value {
        Expr::Lit(ExprLit { lit: Lit::Str(text), .. }) => Some(text.value()),
        _ => None,
    });
    let text = Vec::from_iter(texts).join("\n");
    let lines = text.trim_start().lines().map(str::trim);
    Vec::from_iter(lines.take_while(|line| !line.is_empty() && !line.starts_with("```"))).join("\n")
}

/// Reports and removes the attributes that a kernel can't have.
fn check_attributes(attrs: &mut Vec<Attribute>, errors: &mut Errors) {
    attrs.retain(|attr| {
        let message = match attr.path() {
            path if path.is_ident("inline") => {
                "a kernel takes no inline attribute: it is always inlined, into its entry point \
                 and into any other kernel that calls it"
            }
            path if syntax::ends_with(path, "kernel") => "this function already has `#[kernel]`",
            path if syntax::ends_with(path, "device") => crate::device::BOTH,
            _ => return true,
        };
        errors.add(attr, message);
        false
    });
}

fn check_signature(sig: &Signature, errors: &mut Errors) {
    if let Some(token) = sig.constness {
        errors.add(token, "a kernel can't be `const`: it runs on the GPU, when it is launched");
    }
    if let Some(token) = sig.asyncness {
        errors.add(token, "a kernel can't be `async`: nothing on the GPU would poll its future");
    }
    let is_rust = |abi: &&syn::Abi| abi.name.as_ref().is_some_and(|name| name.value() == "Rust");
    if let Some(abi) = sig.abi.as_ref().filter(|abi| !is_rust(abi)) {
        errors.add(abi, "a kernel can't be `extern`: a launch has its own calling convention");
    }
    if let Some(receiver) = sig.receiver() {
        errors.add(
            receiver,
            "a kernel can't take `self`: make it a free function that calls the method",
        );
    }
    if let ReturnType::Type(_, ty) = &sig.output
        && !matches!(&**ty, Type::Tuple(unit) if unit.elems.is_empty())
    {
        let message = "a kernel can't return a value, as many threads run it and none has a \
                       caller: write results to a `DisjointSlice` parameter";
        errors.add(ty, message);
    }
    for ty in impl_traits(sig) {
        let message = "a kernel can't take `impl Trait`, as its instances are named by their \
                       type arguments: declare a type parameter";
        errors.add(ty, message);
    }
}

/// The `impl Trait` types among a function's parameters.
pub fn impl_traits(sig: &Signature) -> Vec<&syn::TypeImplTrait> {
    struct Finder<'a>(Vec<&'a syn::TypeImplTrait>);
    impl<'a> Visit<'a> for Finder<'a> {
        fn visit_type_impl_trait(&mut self, ty: &'a syn::TypeImplTrait) {
            self.0.push(ty);
        }
    }
    let mut finder = Finder(Vec::new());
    sig.inputs.iter().for_each(|input| finder.visit_fn_arg(input));
    finder.0
}

impl Kernel {
    fn check_params(&mut self, sig: &Signature, errors: &mut Errors) {
        let has_contract = self.config.contract.is_some();
        for param in &self.params {
            match param.spelling {
                Spelling::Reference if self.options.module.is_some() => errors.add(
                    &param.ty,
                    "the only references that a launch passes are slices: \
                     take this by value, as `&[T]`, or as a raw pointer",
                ),
                Spelling::Slice { mutable: true, .. } if has_contract => errors.add(
                    &param.ty,
                    "a kernel with a launch contract can't take `&mut [T]`, which all its threads \
                     would hold at once: take a `DisjointSlice<T>`",
                ),
                _ => {}
            }
        }
        let is_bound = |name: &mut Ident| {
            sig.inputs.iter().any(|input| match input {
                FnArg::Typed(syn::PatType { pat, .. }) => {
                    matches!(&**pat, syn::Pat::Ident(pat) if pat.ident == *name)
                }
                FnArg::Receiver(_) => false,
            })
        };
        if let Some(name) = self.options.launch_context.take_if(is_bound) {
            errors.add(&name, format!("a parameter is called `{name}` too: rename one of them"));
        }
    }

    /// Makes the few changes that the user's function needs.
    fn adapt(&self, function: &mut Function) {
        let private = &self.private;
        function.sig.ident = self.function.clone();
        function.attrs.push(parse_quote!(#[inline(always)]));
        function.attrs.push(parse_quote!(#[allow(clippy::inline_always)]));
        if self.broken {
            function.attrs.push(parse_quote!(#[allow(dead_code)]));
        }
        if syntax::plain(&self.name).contains(char::is_uppercase) {
            // An entry's name may be dictated by a host in another language.
            function.attrs.push(parse_quote!(#[allow(non_snake_case)]));
        }
        // The context is a parameter, because it vouches for the launch: were it made in the body,
        // a kernel with another contract could call the function.
        if let Some(name) = &self.options.launch_context {
            let (domain, coordinates) = self.context_arguments();
            let ty = quote!(#private::LaunchContextRef<'_, #domain, #coordinates>);
            function.sig.inputs.push(parse_quote!(#[allow(unused_variables)] #name: #ty));
        }
        if function.sig.inputs.len() > CLIPPYS_MOST_ARGUMENTS {
            // A kernel's parameters are often dictated by a host or a twin in another language.
            function.attrs.push(parse_quote!(#[allow(clippy::too_many_arguments)]));
        }
        if self.options.no_fmad {
            function.body = syntax::prepend(&function.body, quote!(#private::no_contraction();));
        } else if self.options.fmad_in_dependencies {
            let request = quote!(#private::contract_dependencies(););
            function.body = syntax::prepend(&function.body, request);
        }
    }

    /// The launch context's type arguments.
    fn context_arguments(&self) -> (TokenStream, TokenStream) {
        let private = &self.private;
        let contract = self.config.contract.as_ref();
        let domain = match contract {
            Some(contract) => quote::format_ident!("Domain{}", contract.domain),
            None => quote::format_ident!("UnknownDomain"),
        };
        let coordinates = match contract {
            Some(contract) if contract.u32_coordinates => quote!(U32Coordinates),
            _ => quote!(NativeCoordinates),
        };
        (quote!(#private::#domain), quote!(#private::#coordinates))
    }

    /// Whether there is more than one instance. Lifetimes make none.
    fn is_generic(&self) -> bool {
        !syntax::instance_params(&self.generics).is_empty()
    }

    fn marker_name(&self) -> Ident {
        syntax::derived("__", &self.name, "_CudaKernel")
    }

    /// The generics of the marker type.
    fn marker_generics(&self) -> Generics {
        if self.is_generic() { self.generics.clone() } else { Generics::default() }
    }

    /// The marker type, in terms of the kernel's own generics.
    fn marker(&self) -> TokenStream {
        let name = self.marker_name();
        let generics = self.marker_generics();
        let (_, arguments, _) = generics.split_for_impl();
        quote!(#name #arguments)
    }

    fn turbofish(&self) -> TokenStream {
        let arguments = syntax::instance_params(&self.generics);
        quote!(::<#(#arguments),*>)
    }

    /// The kernel's `where` clause with `more` predicates, for an item that needs an instance.
    fn instance_bounds(&self, more: impl IntoIterator<Item = TokenStream>) -> TokenStream {
        let marker = self.marker();
        let private = &self.private;
        let own = self.generics.where_clause.iter().flat_map(|clause| &clause.predicates);
        let listed =
            (!self.options.instances.is_empty()).then(|| quote!(#marker: #private::Kernel,));
        let more = more.into_iter();
        quote!(where #(#own,)* #(#more,)* #listed)
    }
}
