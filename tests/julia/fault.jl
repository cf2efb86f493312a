# Calls a library of kernels as CUDA.jl and CUDArt.jl do. ARGS: the library, and "main" or "task".
const plugin = ARGS[1]

@inline function store(index)
    ccall((:store_in_100_floats, plugin), Cvoid, (Clong,), index)  # here
end

@noinline function train(index)
    store(index)  # here
    ccall((:wait_for_gpu, plugin), Cvoid, ())
    return nothing
end

# Through a dynamic call, so that the stack goes on past Julia's runtime.
@noinline function main()
    Base.invokelatest(train, 1 << 33)  # here
    return nothing
end

# Each task has a stack of its own, which is gone by the time that later ones launch.
function launch_from_many_tasks()
    for _ in 1:5
        foreach(wait, [Threads.@spawn((store(0); yield(); store(1))) for _ in 1:200])
        GC.gc()
    end
end

ARGS[2] == "task" && launch_from_many_tasks()
ARGS[2] == "task" ? wait(Threads.@spawn main()) : main()
