//! A Python extension that runs kernels on the arrays of NumPy, PyTorch and CuPy.

#![forbid(unsafe_code)]

use pyo3::prelude::*;
use warplift::prelude::*;
use warplift_dlpack::scope;

type Array<'py> = Bound<'py, PyAny>;

#[cuda_module]
mod kernels {
    use super::*;

    #[kernel]
    pub fn leaky_relu(slope: f32, mut values: DisjointSlice<f32>) {
        if let Some(value) = values.get_mut(thread::index_1d())
            && *value < 0.0
        {
            *value *= slope;
        }
    }
}

/// Multiplies each negative element of a contiguous float32 array by `slope`, in place.
#[pyfunction]
fn leaky_relu(array: &Array, slope: f32) -> PyResult<()> {
    scope(array, |scope| {
        let (stream, values) = (scope.stream(), scope.borrow_mut(array)?);
        let kernels = kernels::LoadedModule::new(stream.context())?;
        Ok(kernels.leaky_relu_checked(stream, Auto, slope, values)?)
    })
}

fn sigmoid(x: f32) -> f32 {
    1.0 / (1.0 + (-x).exp())
}

/// Sets `y` to `x * sigmoid(x)`.
#[pyfunction]
fn silu(x: &Array, y: &Array) -> PyResult<()> {
    scope(x, |scope| {
        let (x, y) = (scope.borrow::<f32>(x)?, scope.borrow_mut::<f32>(y)?);
        Ok(y.par_iter_mut().zip_eq(x).for_each(|(y, &x)| *y = x * sigmoid(x))?)
    })
}

/// Sets `dx` to the gradient at `x`, given the gradient `dy` at `silu(x)`.
#[pyfunction]
fn silu_backward(x: &Array, dy: &Array, dx: &Array) -> PyResult<()> {
    scope(x, |scope| {
        let (x, dy) = (scope.borrow::<f32>(x)?, scope.borrow::<f32>(dy)?);
        let all = scope.borrow_mut::<f32>(dx)?.par_iter_mut().zip_eq(x).zip_eq(dy);
        Ok(all.for_each(|((dx, &x), dy)| *dx = dy * sigmoid(x) * (1.0 + x * sigmoid(-x)))?)
    })
}

#[pymodule]
mod rust_kernels {
    #[pymodule_export]
    use super::{leaky_relu, silu, silu_backward};
}
