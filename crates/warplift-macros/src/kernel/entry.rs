//! Writes what the compiler reads of a kernel: its marker type, its descriptor and its entry.

use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::Type;
use syn::spanned::Spanned;

use super::Kernel;
use super::param::Spelling;
use crate::config::{Config, ContractArguments};
use crate::number::Number;
use crate::syntax;

impl Kernel {
    pub(super) fn entry_items(&self) -> TokenStream {
        let Self { name, private, vis, generics, .. } = self;
        let marker_name = self.marker_name();
        let marker = self.marker();
        let marker_generics = self.marker_generics();
        let carrier = syntax::carrier(&marker_generics);
        let (params, _, bounds) = marker_generics.split_for_impl();
        let entry = self.entry();
        let descriptor = self.descriptor();
        let register = |marker: &TokenStream| {
            quote!(#private::describe!(
                #private::descriptor::Registration = #private::registration::<#marker>()
            );)
        };

        let instances = if self.options.instances.is_empty() {
            let registration = (!self.is_generic()).then(|| register(&marker));
            quote! {
                unsafe impl #params #private::Kernel for #marker #bounds {
                    const DESCRIPTOR: &'static #private::descriptor::Kernel = &#descriptor;
                }
                #registration
            }
        } else {
            let listed = self.options.instances.iter().map(|(ty, suffix)| {
                let marker = quote!(#marker_name<#ty>);
                let name = format!("{}_{suffix}", syntax::plain(name));
                let registration = register(&marker);
                quote! {
                    unsafe impl #private::Kernel for #marker {
                        const DESCRIPTOR: &'static #private::descriptor::Kernel =
                            &#private::listed(#name, Self::UNLISTED);
                    }
                    #registration
                }
            });
            quote! {
                impl #params #marker #bounds {
                    const UNLISTED: #private::descriptor::Kernel = #descriptor;
                }
                #(#listed)*
            }
        };

        let ptx_name = self.is_generic().then(|| {
            let function = syntax::derived("", name, "_ptx_name");
            let doc = format!("The name in PTX of an instance of `{}`.", syntax::plain(name));
            let bounds = self.instance_bounds([]);
            quote! {
                #[doc = #doc]
                #vis fn #function #generics() -> &'static ::core::primitive::str #bounds {
                    #private::ptx_name::<#marker>()
                }
            }
        });

        let inference = self.is_generic().then(|| self.inference());

        quote! {
            #[doc(hidden)]
            pub struct #marker_name #carrier
            #inference
            #entry
            #instances
            #ptx_name
        }
    }

    /// The function through which `cuda_launch!` infers an instance from its arguments.
    fn inference(&self) -> TokenStream {
        let generics = &self.generics;
        let (marker, (params, _, bounds)) = (self.marker(), generics.split_for_impl());
        let witnesses = self.params.iter().filter(|_| !self.broken).map(|param| {
            let ty = match &param.spelling {
                _ if !syntax::is_dependent(&param.ty, generics) => {
                    quote!(impl ::core::marker::Sized)
                }
                Spelling::Slice { element, .. } | Spelling::Disjoint { element, .. } => {
                    quote!([#element; 0])
                }
                Spelling::Uniform(value) => quote!(#value),
                // An address may come as an integer.
                _ if matches!(param.ty, Type::Ptr(_)) => quote!(impl ::core::marker::Sized),
                _ => param.ty.to_token_stream(),
            };
            let cfgs = &param.cfgs;
            quote!(#(#cfgs)* _: &#ty)
        });
        quote! {
            #[allow(dead_code, private_bounds, private_interfaces, clippy::all)]
            impl #params #marker #bounds {
                pub fn instance(#(#witnesses),*) -> ::core::marker::PhantomData<Self> {
                    ::core::marker::PhantomData
                }
            }
        }
    }

    /// The function that rebuilds the arguments. Its path is what names a generic instance.
    fn entry(&self) -> TokenStream {
        let Self { function, private, generics, .. } = self;
        let name = syntax::derived("__", &self.name, "_entry");
        let params = syntax::local("__params");
        let cursor = syntax::local("__cursor");
        let contract = self.config.contract.as_ref();
        let promises = contract.map(|contract| {
            let ContractArguments { domain, u32_coordinates, .. } = contract;
            let block = contract.block.clone().unwrap_or_default();
            let spaces = self
                .params
                .iter()
                .filter(|param| param.open_space(generics).is_none())
                .map(|param| {
                    let span = syntax::generated(param.ty.span());
                    let cfgs = &param.cfgs;
                    let probe = param.probe(&syntax::placed(private, span));
                    quote_spanned!(span=> #(#cfgs)* #probe::suits::<#domain>();)
                });
            quote!(#(#spaces)* #private::assume_contract::<#domain, #u32_coordinates>(const { [#(#block),*] });)
        });
        let arguments = self.params.iter().map(|param| {
            let cfgs = &param.cfgs;
            let probe = param.probe(private);
            let borrow = param.is_borrowed.then(|| quote!(&));
            quote!(#(#cfgs)* #borrow #probe::PASSING.read(&mut #cursor))
        });
        let context = self.options.launch_context.is_some().then(|| {
            let (domain, coordinates) = self.context_arguments();
            quote!(&#private::make_kernel_scope::<#domain, #coordinates>())
        });
        let clusters = self.config.cluster.as_ref().map(|_| quote!(#private::require_clusters();));
        let turbofish = self.turbofish();
        let body = (!self.broken).then(|| {
            quote! {
                use #private::Fallback as _;
                let mut #cursor = #params;
                #clusters
                unsafe {
                    #promises
                    #function #turbofish(#(#arguments,)* #context)
                }
            }
        });
        let bounds = &generics.where_clause;
        quote! {
            #[allow(dead_code)]
            unsafe fn #name #generics(#params: *const *const ::core::primitive::u8) #bounds {
                #body
            }
        }
    }

    /// The kernel's `Params`. `Fallback` must be in scope.
    pub(super) fn launch_params(&self) -> TokenStream {
        let private = &self.private;
        let parts = self.params.iter().filter(|_| !self.broken).map(|param| {
            let cfgs = &param.cfgs;
            let probe = param.probe(private);
            let name = syntax::plain(&param.name);
            let parts = quote!(#probe::PASSING.describe(#name, #probe::KIND));
            match self.is_unsafe || param.is_used_raw {
                true => quote!(#(#cfgs)* #private::unpartitioned(#parts)),
                false => quote!(#(#cfgs)* #parts),
            }
        });
        let count = self.params.len();
        quote!(#private::Params::<#count>::new(&[#(#parts),*]))
    }

    fn descriptor(&self) -> TokenStream {
        let private = &self.private;
        let entry = syntax::derived("__", &self.name, "_entry");
        let turbofish = self.turbofish();
        let name = syntax::plain(&self.name);
        let generic = self.is_generic();
        let unchecked = self.options.unchecked_indexing;
        let (dependent, pauses) = (self.options.dependent_launch, self.options.pauses);
        let targets = self.options.targets.unwrap_or(warplift_abi::target::ALL);
        let params = self.launch_params();
        let contract = self.contract();
        let requires = self.requires.iter().filter(|_| !self.broken);
        quote! {{
            use #private::Fallback as _;
            #private::descriptor::Kernel {
                entry: #entry #turbofish,
                name: #private::descriptor::Text::new(#name),
                module: #private::descriptor::Text::new(::core::module_path!()),
                generic: #generic,
                unchecked_indexing: #unchecked,
                dependent_launch: #dependent,
                pauses: #pauses,
                targets: #targets,
                params: #private::descriptor::List::new(const { &#params }.get()),
                contract: #contract,
                requires: #private::descriptor::List::new(const { &[#(#requires),*] }),
            }
        }}
    }

    /// The kernel's `descriptor::Contract`.
    pub(super) fn contract(&self) -> TokenStream {
        let private = &self.private;
        let Config { bounds, contract, cluster, cooperative } = &self.config;
        let none = ContractArguments::default();
        let own = contract.as_ref().unwrap_or(&none);
        let ContractArguments { domain, u32_coordinates, capability, .. } = own;
        let domain = u32::from(*domain);
        let is_shared_range = own.shared_range.is_some();
        let mut code = quote!(#private::descriptor::Contract {
            domain: #domain,
            is_shared_range: #is_shared_range,
            capability: [#(#capability),*],
            u32_coordinates: #u32_coordinates,
            cooperative: #cooperative,
            ..#private::descriptor::Contract::NONE
        });
        if self.broken {
            return code;
        }
        // Each step checks its sizes, and a failure is reported at the first of them.
        let mut step = |name: &str, sizes: &[&Number]| {
            let span = syntax::generated(sizes[0].span());
            let (private, name) = (syntax::placed(private, span), Ident::new(name, span));
            code = quote_spanned!(span=> #private::#name(#code, #(#sizes),*));
        };
        if let Some(block) = &own.block {
            step("with_block", &block.each_ref());
        }
        if contract.is_some() {
            let range = own.shared_range.as_ref().map(<[_; 2]>::each_ref);
            step("with_dynamic_shared", &range.unwrap_or([&own.shared_bytes; 2]));
        }
        if let Some(alignment) = &own.shared_alignment {
            step("with_shared_alignment", &[alignment]);
        }
        if let Some(cluster) = cluster {
            step("with_cluster", &cluster.each_ref());
        }
        if let Some(bounds) = bounds {
            step("with_launch_bounds", &[&bounds.max_threads, &bounds.min_blocks]);
        }
        code
    }
}
