use std::hint::black_box;

struct Grid<T>(T);

trait Step {
    fn step(&self);
}

impl<T> Step for Grid<T> {
    #[inline(never)]
    fn step(&self) {
        relax(&self.0); // step calls relax
    }
}

#[inline(always)]
fn relax<T>(cell: &T) {
    println!("{:p}", black_box(cell));
}

fn main() {
    Grid(1.0).step();
}
