//! No fault loses the input or leaves a partial output.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::ExitStatusExt;

use crate::support::{Scratch, large_module};

fn with_large_input() -> (Scratch, String) {
    let (scratch, module) = (Scratch::new(), large_module(200));
    scratch.write("in.ll", &module);
    (scratch, module)
}

#[test]
fn a_full_disk_is_named() {
    let scratch = Scratch::new();
    scratch.fails("eqopt in.ll -S >/dev/full", "cannot write the standard output: No space left");
    scratch.fails("eqopt in.ll -o /dev/full", "cannot write /dev/full: No space left");
}

#[test]
fn a_write_that_fails_midway_keeps_the_old_file() {
    let (scratch, module) = with_large_input();
    scratch.fails("trap '' XFSZ; ulimit -f 4; eqopt in.ll -S -o in.ll", "cannot write in.ll: File too large");
    assert_eq!((scratch.read("in.ll"), scratch.file_names()), (module.into(), vec!["in.ll".into()]));
}

#[test]
fn a_kill_in_mid_write_leaves_nothing_behind() {
    let (scratch, module) = with_large_input();
    for output in ["in.ll", "new.ll"] {
        // The system ends the process when its write passes the limit.
        let status = scratch.run(&format!("ulimit -c 0 -f 4; exec eqopt in.ll -S -o {output}")).status;
        assert_eq!(status.signal(), Some(libc::SIGXFSZ));
        assert_eq!(
            (scratch.read("in.ll"), scratch.file_names()),
            (module.clone().into(), vec!["in.ll".into()])
        );
    }
}

#[test]
fn an_interrupt_keeps_the_old_output() {
    let scratch = Scratch::new();
    scratch.write("out.ll", "old");
    scratch.ok("mkfifo pipe");
    let mut child = scratch.command("exec env --default-signal=INT eqopt pipe -S -o out.ll").spawn().unwrap();
    // Opening the pipe waits until eqopt has opened it too.
    scratch.ok(&format!("exec 3>pipe; cat in.ll >&3; kill -INT {}", child.id()));
    assert_eq!(child.wait().unwrap().signal(), Some(libc::SIGINT));
    assert_eq!(scratch.read("out.ll"), b"old");
}

#[test]
fn a_closed_pipe_ends_the_command_quietly() {
    let scratch = Scratch::new();
    for line in ["eqopt in.ll -S", "eqopt man", "eqopt completions bash"] {
        let (_, closed) = std::io::pipe().map(|(reader, writer)| (drop(reader), writer)).unwrap();
        let output = scratch.command(line).stdout(closed).output().unwrap();
        assert_eq!((output.status.code(), &output.stderr[..]), (Some(141), &b""[..]), "{line}");
    }
}

#[test]
fn the_output_may_be_the_input() {
    let scratch = Scratch::new();
    let expected = scratch.ok("eqopt in.ll -S");
    scratch.ok("chmod 640 in.ll; ln -s in.ll link; eqopt in.ll -S -o link");
    assert_eq!(scratch.read("in.ll"), expected.as_bytes());
    assert!(scratch.path("link").is_symlink());
    assert_eq!(fs::metadata(scratch.path("in.ll")).unwrap().permissions().mode() & 0o777, 0o640);
}

#[test]
fn a_new_output_follows_the_umask() {
    assert_eq!(Scratch::new().ok("umask 027; eqopt in.ll -o out.bc; stat -c %a out.bc"), "640\n");
}

#[test]
fn bad_input_keeps_the_old_output() {
    let scratch = Scratch::new();
    scratch.write("out.ll", "old");
    scratch.fails("head -c 70 in.ll | eqopt -S -o out.ll", "<stdin>:4:");
    assert_eq!(scratch.read("out.ll"), b"old");
}

#[test]
fn an_unwritable_output_is_named() {
    let scratch = Scratch::new();
    scratch.fails("eqopt in.ll -o absent/out.bc", "cannot write absent/out.bc: No such file");
    scratch.fails("eqopt in.ll -o .", "cannot write .: Is a directory");
    scratch.fails("eqopt in.ll -o in.ll/out.bc", "cannot write in.ll/out.bc: Not a directory");
}

#[test]
fn a_folder_that_takes_no_new_file_is_named_without_the_temporary_file() {
    // Not even root can make a file in sysfs.
    let output = Scratch::new().run("eqopt in.ll -o /sys/out.bc");
    let message = String::from_utf8_lossy(&output.stderr);
    assert!(message.contains("cannot write /sys/out.bc: no file can be made in /sys"), "{message}");
    assert!(!message.contains(".eqopt"), "{message}");
}
