//! Warplift's attributes: kernel, device, cuda_module and the rest.
