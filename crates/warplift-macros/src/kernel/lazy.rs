//! Writes the lazy forms of a launch method: one that borrows its buffers, and one that owns them.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::{Generics, Lifetime, parse_quote};

use super::Kernel;
use super::launch::Method;
use super::lifetimes;
use super::param::{Param, Spelling};
use crate::syntax::{self, derived, local};

/// The parts in which the two forms differ.
#[derive(Default)]
struct Form {
    generics: Generics,
    inputs: Vec<TokenStream>,
    bounds: Vec<TokenStream>,
    /// Statements that shadow each owner with a borrow of its buffer.
    loans: TokenStream,
    /// The name and the type of each owner.
    owned: (Vec<TokenStream>, Vec<TokenStream>),
}

impl Kernel {
    pub(super) fn lazy_methods(&self, method: &Method, params: &[Param]) -> TokenStream {
        let borrow = parse_quote!('__launch);
        let borrowing =
            self.lazy(method, params, "_async", &borrow, self.borrowing(params, &borrow));
        let owning =
            self.lazy(method, params, "_async_owned", &parse_quote!('static), self.owning(params));
        quote!(#borrowing #owning)
    }

    fn borrowing(&self, params: &[Param], borrow: &Lifetime) -> Form {
        let mut form = Form { generics: self.generics.clone(), ..Form::default() };
        form.generics.params.insert(0, parse_quote!(#borrow));
        let types = self.generics.type_params().map(|param| &param.ident);
        form.bounds.extend(types.map(|ty| quote!(#ty: #borrow)));
        for mut param in params.iter().cloned() {
            if let Spelling::Slice { lifetime, .. } | Spelling::Disjoint { lifetime, .. } =
                &mut param.spelling
                && is_elided(lifetime)
            {
                *lifetime = Some(borrow.clone());
            } else if param.may_hold_view(&self.generics) {
                let names = self.generics.lifetimes().map(|own| &own.lifetime);
                let held =
                    names.filter(|own| lifetimes::any(&param.ty, &|name| *name == own.ident));
                form.bounds.extend(held.map(|own| quote!(#own: #borrow)));
                param.ty = lifetimes::filled(&param.ty, borrow, &self.private);
            }
            form.inputs.push(param.input(&self.private));
        }
        form
    }

    fn owning(&self, params: &[Param]) -> Form {
        let private = &self.private;
        let mut form = Form { generics: self.generics.clone(), ..Form::default() };
        for (index, param) in params.iter().enumerate() {
            let name = &param.name;
            let owner = format_ident!("__Owner{index}");
            // A kernel may keep a slice whose lifetime it names, and a tuple's type takes no `cfg`.
            let can_own = |lifetime| is_elided(lifetime) && param.cfgs.is_empty();
            let (element, mutable, space) = match &param.spelling {
                Spelling::Slice { lifetime, element, mutable } if can_own(lifetime) => {
                    (element, *mutable, None)
                }
                Spelling::Disjoint { lifetime, element, space } if can_own(lifetime) => {
                    (element, true, space.as_ref())
                }
                _ => {
                    form.inputs.push(param.input(private));
                    continue;
                }
            };
            let (bound, ty, loan) = match space {
                Some(space) => {
                    let rows = quote!(<<#space as #private::SpaceLayout>::Data as #private::Rows>);
                    (
                        quote!(KernelSliceArgMut),
                        quote!(#rows::Owned<#owner>),
                        quote!(#rows::lend::<#owner, #space>(&mut #name)),
                    )
                }
                None if mutable => {
                    (quote!(KernelSliceArgMut), quote!(#owner), quote!(&mut **#name.buffer_mut()))
                }
                None => (quote!(KernelSliceArg), quote!(#owner), quote!(&**#name.buffer())),
            };
            let mutable = mutable.then(|| quote!(mut));
            form.generics.params.push(parse_quote!(#owner: #private::#bound<Elem = #element>));
            form.inputs.push(quote!(#mutable #name: #ty));
            form.loans.extend(quote!(let #name = #loan;));
            form.owned.0.push(quote!(#name));
            form.owned.1.push(ty);
        }
        form
    }

    fn lazy(
        &self,
        method: &Method,
        params: &[Param],
        infix: &str,
        borrow: &Lifetime,
        form: Form,
    ) -> TokenStream {
        let Form { generics, inputs, mut bounds, loans, owned: (owners, types) } = form;
        let Method { doc, is_unsafe, shape, error, suffix, .. } = method;
        let Self { private, vis, .. } = self;
        let name = derived("", &self.name, &format!("{infix}{suffix}"));
        let heading = format!("A lazy form of `{}`.", syntax::plain(&method.name));
        // With one owner, the parentheses make no tuple.
        let operation = quote!(#private::AsyncKernelLaunch<#borrow, (#(#types),*)>);
        // Only `requires` makes a prepared launch fail at once.
        let is_prepared = self.config.contract.is_some() && suffix.is_empty();
        let (output, make) = if is_prepared && self.requires.is_empty() {
            (operation, quote!(__new))
        } else {
            (quote!(::core::result::Result<#operation, #private::#error>), quote!(__checked))
        };
        let body = if self.broken {
            quote!(::core::unreachable!())
        } else {
            let send = self.send(method, params, quote!(#private::Later));
            let launch = local("launch");
            quote! {
                let #launch = { #loans #send };
                #private::AsyncKernelLaunch::#make(#launch, (#(#owners),*))
            }
        };
        bounds.extend(self.launch_bounds(method, params));
        let bounds = self.instance_bounds(bounds);
        let unsafety = is_unsafe.then(|| quote!(unsafe));
        quote! {
            #[doc = #heading]
            #[doc = ""]
            #[doc = #doc]
            #[allow(unused_parens, mismatched_lifetime_syntaxes, clippy::type_complexity)]
            #vis #unsafety fn #name #generics(&self, #shape, #(#inputs),*) -> #output #bounds {
                #body
            }
        }
    }
}

fn is_elided(lifetime: &Option<Lifetime>) -> bool {
    lifetime.as_ref().is_none_or(|lifetime| lifetime.ident == "_")
}
