"""What needs a process of its own: several devices, few threads, and the persistent cache."""

from pathlib import Path

HERE = str(Path(__file__).parent)


def test_shard_map_on_two_devices(run_python):
    script = f"""
        import sys
        sys.path.insert(0, {HERE!r})
        import jax, jax.numpy as jnp
        from jax_cases import CASES, assert_close

        mesh = jax.make_mesh((2,), ("rows",), (jax.sharding.AxisType.Auto,))
        for name, (ours, theirs, arguments, tolerance) in CASES.items():
            rows = jax.P("rows")
            sharded = jax.shard_map(ours, mesh=mesh, in_specs=(rows, jax.P()), out_specs=rows)

            def transformed(f):
                return jax.jit(jax.value_and_grad(lambda *x: jnp.cos(f(*x)).sum(), (0, 1)))

            expected = transformed(theirs)(*arguments)
            assert_close(transformed(sharded)(*arguments), expected, tolerance)
            print(name)
    """
    assert run_python(script, JAX_NUM_CPU_DEVICES=2).split() == [
        "dense",
        "mixed",
        "notation",
        "sparse",
    ]


def test_eight_parallel_kernels_on_two_threads(run_python):
    script = """
        import os
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
        import jax, jax.numpy as jnp
        import einloom as el

        f = jax.jit(lambda xs: [el.matmul(x, x) for x in xs])
        xs = [jnp.full((256, 256), float(n)) for n in range(8)]
        for _ in range(20):
            products = f(xs)
        print([int(y.max()) // 256 for y in products])
    """
    assert run_python(script, EINLOOM_NUM_THREADS=2) == str([n * n for n in range(8)])


def test_the_persistent_cache_never_runs_another_kernel(run_python, tmp_path):
    script = """
        import os
        import jax, jax.numpy as jnp, numpy as np
        import einloom as el, einloom.jax

        hits = []
        jax.monitoring.register_event_listener(lambda name, **_: hits.append("cache_hits" in name))
        constant = np.full(1000, os.environ["CONSTANT"], np.float32)
        kernel = einloom.jax.op(el.jit(lambda x: x + constant))
        print(jax.jit(kernel)(np.ones(1000, np.float32)).tolist()[0], sum(hits))
    """
    settings = {
        "JAX_COMPILATION_CACHE_DIR": tmp_path,
        "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": 0,
    }
    runs = [run_python(script, CONSTANT=n, **settings) for n in (1, 2, 1)]
    assert runs == ["2.0 0", "3.0 0", "2.0 1"]


def test_a_missing_or_old_jax_is_named(run_python):
    script = """
        import sys, types
        import einloom
        assert "jax" not in sys.modules
        for stand_in in (None, types.SimpleNamespace(__version__="0.4.30")):
            sys.modules["jax"] = stand_in
            try:
                import einloom.jax
            except ImportError as error:
                print(error)
    """
    missing, old = run_python(script).splitlines()
    assert missing.startswith("einloom.jax needs JAX 0.10 or later")
    assert old.endswith("0.4.30 is installed")
