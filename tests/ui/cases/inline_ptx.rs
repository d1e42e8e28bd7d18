use warplift::ptx_asm;

fn main() {
    let mut x = 0u32;
    unsafe {
        ptx_asm!("mov.u32 %0, %laneid;", out("=r") x);
        ptx_asm!("mov.u32 %0, %1;", out("=r") x);
        ptx_asm!("mov.u32 %1, %0;", in("r") 1, out("=r") x);
        ptx_asm!("mov.u32 %0, 1;", out("r") x);
        ptx_asm!("mov.u32 %0, 1;", out("=r") x, options(may_diverge));
        ptx_asm!("exit; // é");
        x += 1;
    }
}
