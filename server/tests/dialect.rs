//! The bytes that the dialect's own tests expect are the ones that llvm-mc gives.

use std::fs;

#[test]
#[ignore = "needs LLVM 22"]
fn llvm_agrees_with_the_dialect_cases() {
    let cases = fs::read_to_string(gcnls_tests::root().join("core/asm/tests/dialect/cases.txt")).unwrap();
    let folder = tempfile::tempdir().unwrap();
    let run = |program: &str, arguments: &str| {
        let status = gcnls_tests::llvm(program).args(arguments.split(' ')).current_dir(&folder).status();
        status.unwrap().success()
    };
    let differs = |case: &&str| {
        let (source, expected) = case.split_once('\n').unwrap().1.split_once("=> ").unwrap();
        fs::write(folder.path().join("case.s"), source).unwrap();
        let built = run("llvm-mc", "-triple=amdgcn-amd-amdhsa -mcpu=gfx90a -filetype=obj case.s -o case.o")
            && run("llvm-objcopy", "--dump-section .text=case.bin case.o");
        let bytes = fs::read(folder.path().join("case.bin")).unwrap();
        !built || bytes.iter().map(|byte| format!("{byte:02x}")).collect::<String>() != expected.trim()
    };
    assert_eq!(cases.split("\n== ").skip(1).filter(differs).collect::<Vec<_>>(), [""; 0]);
}
