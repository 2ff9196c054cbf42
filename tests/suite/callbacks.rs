//! wgpu runs an application's callbacks inside the library's calls. They may call the library, panic or make errors.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use stridewise::boxes::{self, Nms};
use stridewise::interop::{self, wgpu};
use stridewise::{Gpu, Result, Tensor};

use crate::encoders::encoded;
use crate::interop::{buffer, own_device};

type Call = fn(&Tensor) -> Result<()>;

/// Each takes `[1, 2, 3, 4]`, leaves it so, and has another way into the runtime.
const CALLS: [Call; 13] = [
    |x| x.to_vec::<i32>().map(|got| assert_eq!(got, [1, 2, 3, 4])),
    |x| pollster::block_on(x.read::<i32>()).map(|got| assert_eq!(got, [1, 2, 3, 4])),
    |x| (x * 2).eval()?.to_vec::<i32>().map(|got| assert_eq!(got, [2, 4, 6, 8])),
    |x| (x + 0).eval_into(x).and_then(|()| x.gpu().flush()),
    |x| x.write(&[1, 2, 3, 4]),
    |x| x.gpu().tensor(&vec![0u8; 2 << 20], [2 << 20]).and_then(|_| x.gpu().synchronize()),
    |x| x.gpu().is_idle().map(|_| assert!(x.gpu().counters().bytes_live > 0)),
    |x| interop::buffers(&(x + 1).eval()?).map(|_| x.gpu().trim_pool()),
    |x| {
        boxes::nms(&x.reshape([1, 4])?, &x.slice(0, ..1)?, &Nms::new(0.5)).map(|kept| assert_eq!(kept.indices.len(), 1))
    },
    |x| pollster::block_on(x.gpu().synchronize_async()),
    |x| x.gpu().kernel("@compute @workgroup_size(1) fn main() {}")?.call().dispatch([1, 1, 1]),
    |x| x.gpu().record(|| x.assign((x + 1).eval()? - 1))?.run(),
    |x| {
        let copy = x.gpu().record(|| x.to_contiguous())?;
        drop(encoded(&x.gpu(), &copy));
        copy.run().and_then(|()| copy.output().to_vec::<i32>()).map(|got| assert_eq!(got, [1, 2, 3, 4]))
    },
];

/// Turns a deadlock into a failure.
fn within_minutes(test: impl FnOnce() + Send + 'static) {
    let (done, ended) = mpsc::channel();
    std::thread::spawn(move || {
        test();
        done.send(())
    });
    ended.recv_timeout(Duration::from_secs(600)).unwrap();
}

/// Makes `call` again and again until wgpu has run the callback in it.
fn call_back_during(call: Call, x: &Tensor, callback: impl FnOnce() + Send + 'static) {
    let (gpu, (running, ended)) = (x.gpu(), mpsc::channel::<()>());
    (x + 0).eval_into(x).and_then(|()| gpu.flush()).unwrap();
    interop::queue(&gpu).on_submitted_work_done(move || {
        let _running = running;
        callback();
    });
    while ended.try_recv() == Err(mpsc::TryRecvError::Empty) {
        call(x).and_then(|()| gpu.flush()).unwrap();
    }
    assert_eq!(x.to_vec::<i32>().unwrap(), [1, 2, 3, 4]);
}

#[test]
fn a_callback_may_make_any_call_inside_any_other() {
    within_minutes(|| {
        let x = Gpu::new().unwrap().tensor(&[1, 2, 3, 4], [4]).unwrap();
        for (outer, inner) in CALLS.into_iter().flat_map(|outer| CALLS.map(|inner| (outer, inner))) {
            let ((sender, outcome), same) = (mpsc::channel(), x.clone());
            call_back_during(outer, &x, move || sender.send(inner(&same)).unwrap());
            outcome.recv().unwrap().unwrap();
        }
    });
}

#[test]
fn a_callbacks_panic_does_not_lose_the_device() {
    within_minutes(|| {
        let x = Gpu::new().unwrap().tensor(&[1, 2, 3, 4], [4]).unwrap();
        for outer in CALLS {
            call_back_during(outer, &x, || panic!("the application's own"));
        }
    });
}

#[test]
fn a_callbacks_error_goes_to_the_applications_handler_and_fails_nothing() {
    within_minutes(|| {
        let ((device, queue), errors) = (own_device(wgpu::Limits::default()), Arc::new(AtomicUsize::new(0)));
        let count = Arc::clone(&errors);
        device.on_uncaptured_error(Arc::new(move |_| _ = count.fetch_add(1, Ordering::SeqCst)));
        let x = interop::adopt(Gpu::builder(), &device, &queue).unwrap().tensor(&[1, 2, 3, 4], [4]).unwrap();
        for outer in CALLS {
            let gpu = x.gpu();
            call_back_during(outer, &x, move || drop(buffer(&gpu, 4, wgpu::BufferUsages::empty())));
        }
        assert_eq!(errors.load(Ordering::SeqCst), CALLS.len());
    });
}

#[test]
fn a_callback_may_hold_the_last_handle_to_its_gpu() {
    within_minutes(|| {
        let (device, queue) = own_device(wgpu::Limits::default());
        let x = interop::adopt(Gpu::builder(), &device, &queue).unwrap().full([4], 1).unwrap();
        assert_eq!(pollster::block_on(x.read::<i32>()).unwrap(), [1; 4]);
        let (sender, read) = mpsc::channel();
        queue.on_submitted_work_done(move || sender.send(x.to_vec::<i32>()).unwrap());
        device.poll(wgpu::PollType::wait_indefinitely()).unwrap();
        assert_eq!(read.recv().unwrap().unwrap(), [1; 4]);
    });
}

#[test]
fn a_callbacks_work_does_not_fail_with_the_call_that_it_ran_in() {
    let gpu = Gpu::new().unwrap();
    let (x, doomed) = (gpu.full([4], 1).unwrap(), buffer(&gpu, 16, wgpu::BufferUsages::STORAGE));
    let wrapped = interop::wrap(&gpu, &doomed, stridewise::DType::I32, [4], [1], 0).unwrap();
    doomed.destroy();
    gpu.synchronize().unwrap();
    let (_earlier, same) = (gpu.full([4], 0).unwrap(), x.clone());
    interop::queue(&gpu).on_submitted_work_done(move || (&same + 1).eval_into(&same).unwrap());
    assert!((&wrapped + 1).eval().is_err());
    interop::device(&gpu).poll(wgpu::PollType::wait_indefinitely()).unwrap();
    assert_eq!(x.to_vec::<i32>().unwrap(), [2; 4]);
}

#[test]
fn callbacks_of_two_gpus_may_each_call_the_other() {
    within_minutes(|| {
        // One is on GL where such a device can be opened, since that has a lock of its own.
        let gl = wgpu::Instance::new(wgpu::InstanceDescriptor {
            backends: wgpu::Backends::GL,
            ..wgpu::InstanceDescriptor::new_without_display_handle()
        });
        let on_gl = async {
            gl.request_adapter(&Default::default()).await.ok()?.request_device(&Default::default()).await.ok()
        };
        let other = pollster::block_on(on_gl).unwrap_or_else(|| own_device(wgpu::Limits::default()));
        let gpus = [Gpu::new(), interop::adopt(Gpu::builder(), &other.0, &other.1)];
        let tensors = gpus.map(|gpu| gpu.unwrap().tensor(&[1, 2, 3, 4], [4]).unwrap());
        std::thread::scope(|scope| {
            for (own, other) in [(&tensors[0], &tensors[1]), (&tensors[1], &tensors[0])] {
                scope.spawn(move || {
                    for other in std::iter::repeat_n(other.clone(), 200) {
                        call_back_during(CALLS[3], own, move || CALLS[0](&other).unwrap());
                    }
                });
            }
        });
    });
}
