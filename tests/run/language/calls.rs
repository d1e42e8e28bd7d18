//! Trait objects, function pointers, closures, recursion and destructors.

use std::any::Any;
use std::cell::{Cell, OnceCell, RefCell};
use std::hint::black_box;
use std::mem::ManuallyDrop;
use std::pin::pin;
use std::task::{Context, Poll, Waker};

use crate::differential::{log, noise, same};

trait Named {
    fn name(&self) -> &'static str;
}

trait Shape: Named + Any {
    fn area(&self) -> u128;
    fn grow(&mut self, _by: u8) {}
}

struct Point;
#[repr(align(32))]
struct Square(u64);

impl Named for Point {
    fn name(&self) -> &'static str {
        "point"
    }
}

impl Named for Square {
    fn name(&self) -> &'static str {
        "square"
    }
}

impl Shape for Point {
    fn area(&self) -> u128 {
        0
    }
}

impl Shape for Square {
    fn area(&self) -> u128 {
        u128::from(self.0).pow(2)
    }

    fn grow(&mut self, by: u8) {
        self.0 |= u64::from(by);
    }
}

/// Its last field lies where the vtable's alignment says.
struct Tail<T: ?Sized>(u8, T);

#[test]
fn trait_objects() {
    same(&noise::<2>(40), |&[a, b], log| {
        let (mut point, mut square) = (Tail(1, Point), Tail(2, Square(b)));
        let tail: &mut Tail<dyn Shape> =
            black_box(if a & 1 == 0 { &mut point } else { &mut square });
        tail.1.grow(tail.0);
        let shape = &tail.1;
        log!(log, shape.area(), size_of_val(shape), align_of_val(shape));
        log!(log, black_box(shape as &dyn Named).name());
        log!(log, (shape as &dyn Any).downcast_ref::<Square>().map(|square| square.0));
    });
}

#[test]
fn function_pointers_and_closures() {
    type Step = fn(u32, u8) -> u32;
    static STEPS: [Option<Step>; 4] = [
        Some(|x, n| x.rotate_left(n.into())),
        None,
        Some(|x, n| x ^ u32::from(n)),
        Some(|x, _| !x),
    ];
    same(&noise::<3>(40), |&[a, b, c], log| {
        let [first, second] = [a, b].map(|word| STEPS[word as usize % 4]);
        log!(log, first.map(|step| step(c as u32, b as u8)));
        log!(log, first.zip(second).map(|(x, y)| std::ptr::fn_addr_eq(x, y)));

        let mut total = a;
        let (mut add, mut ignore) = (|n: u64| total = total.wrapping_add(n), |_| ());
        let visit: &mut dyn FnMut(u64) = black_box(if c & 1 == 0 { &mut add } else { &mut ignore });
        [b, c].into_iter().for_each(visit);
        log!(log, total);
    });
}

fn ackermann(m: u32, n: u32) -> u32 {
    match (m, n) {
        (0, _) => n + 1,
        (_, 0) => ackermann(m - 1, 1),
        _ => ackermann(m - 1, ackermann(m, n - 1)),
    }
}

/// Each frame links to its caller's, so no frame can be optimised away.
struct Link<'a>(u32, Option<&'a Link<'a>>);

#[inline(never)]
fn descend(depth: u32, outer: Option<&Link>) -> u32 {
    if depth > 0 {
        return bounce(depth - 1, Some(&Link(depth * depth, outer)));
    }
    std::iter::successors(outer, |link| link.1).map(|link| link.0).sum()
}

#[inline(never)]
fn bounce(depth: u32, outer: Option<&Link>) -> u32 {
    descend(depth, outer) ^ depth
}

/// The deepest needs more than the 1 KiB of stack that a GPU gives by default.
#[test]
fn recursion() {
    same(&[0u32, 1, 5, 40], |&n, log| log!(log, ackermann(2, n % 7), descend(n, None)));
}

/// Appends its digit to a number when it is dropped.
struct Noisy<'a>(u64, &'a Cell<u64>);

impl Drop for Noisy<'_> {
    fn drop(&mut self) {
        self.1.set(self.1.get() * 10 + self.0);
    }
}

#[test]
fn destructors_run_once_and_in_order() {
    same(&[0u8, 1, 2, 3, 4, 5, 6, 7], |&choice, log| {
        let order = Cell::new(0);
        'scope: {
            let (first, _pair) = (Noisy(1, &order), (Noisy(2, &order), Noisy(3, &order)));
            if choice & 1 == 1 {
                drop(first);
            }
            let mut rest = [4, 5, 6].map(|digit| Noisy(digit, &order)).into_iter();
            rest.nth(usize::from(choice & 2));
            if choice & 4 == 4 {
                break 'scope;
            }
            trait Anything {}
            impl<T> Anything for T {}
            let mut last = ManuallyDrop::new(Noisy(7, &order));
            // SAFETY: it is never used again.
            unsafe { std::ptr::drop_in_place(black_box(&mut *last as &mut dyn Anything)) };
        }
        log!(log, order.get());
    });
}

#[test]
fn cells_and_futures() {
    same(&[0u32, 3, 9], |&n, log| {
        let cell = RefCell::new(n);
        let once = OnceCell::new();
        let held = (n > 0).then(|| cell.borrow());
        log!(log, cell.try_borrow_mut().is_ok(), once.get_or_init(|| n + 1), held.is_some());

        log!(log, std::panic::catch_unwind(|| black_box(n) + 1).ok());

        let mut future = pin!(async {
            let mut sum = 0;
            for step in 0..n {
                let mut states = [Poll::Pending, Poll::Ready(step)].into_iter();
                sum += std::future::poll_fn(|_| states.next().unwrap()).await;
            }
            sum
        });
        let mut context = Context::from_waker(Waker::noop());
        (0..=n).for_each(|_| log!(log, future.as_mut().poll(&mut context)));
    });
}
