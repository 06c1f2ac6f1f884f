#![no_std]

extern "C" {
    fn puts(text: *const u8) -> i32;
}

static WORDS: [&[u8; 4]; 2] = [b"one\0", b"two\0"];
static mut TOTAL: i32 = 21;

#[no_mangle]
pub unsafe extern "C" fn entry() -> i32 {
    let [first, second] = WORDS;
    puts(first as *const u8);
    puts(second as *const u8);
    TOTAL = TOTAL.wrapping_mul(2);
    TOTAL
}
