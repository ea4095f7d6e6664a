# usage: habits.jl CASE
using Flopwatch
using LinearAlgebra

@noinline function spin(seconds::Float64)
    x, stop = 1.0, time() + seconds
    while time() < stop
        for _ in 1:10_000
            x = sqrt(x + 2)
        end
    end
    return x
end

@noinline in_task() = spin(0.4) + 1
@noinline doze() = (sleep(0.4); 1)
@noinline join_with(task) = fetch(task) + 1
@noinline with_keyword(; seconds = 0.1) = spin(seconds) + 1

function in_loop()
    results = zeros(2)
    Threads.@threads for i in 1:2
        results[i] = spin(0.3) # threaded
    end
end

function tasks()
    doze()
    join_with(Threads.@spawn in_task())
    in_loop()
    with_keyword(seconds = 0.2)
end

function litter()
    kept = [Ref(i) for i in 1:200_000]
    for _ in 1:6
        GC.gc() # collects
    end
    for i in 1:40
        Base.invokelatest(@eval(x -> sum(sin, x) * $i), [1.0]) # compiles
    end
    return length(kept)
end

function algebra()
    a, v = rand(40, 40) + 40I, rand(40)
    total = 0.0
    for _ in 1:100
        total += (a * a)[1] # first product
        total += (a * a)[2] # second product
        total += (a \ v)[1] # solves
    end
    return total
end

function sparse_solve()
    a = Base.require(Main, :SparseArrays)
    matrix = Base.invokelatest(a.sparse, rand(200, 200))
    Base.invokelatest(lu, matrix) # through C
end

function regions()
    a = rand(50, 50)
    for _ in 1:3
        @region "solver" "step" a * a
    end
    end_warm_up()
    for _ in 1:5
        @region "solver" "step" flops = 1000 bytes = 2e3 b = a * a
        b::Matrix
    end
    try
        @region "solver" "fails" error("on purpose")
    catch
    end
    println("value ", @region "solver" "value" 6 * 7)
end

overflow(n) = overflow(n + 1) + 1

function signals()
    caught(action, kind) = try Base.invokelatest(action); 0 catch problem; Int(problem isa kind) end
    println("overflow ", caught(() -> overflow(0), StackOverflowError))
    println("division ", caught(() -> div(1, parse(Int, "0")), DivideError))
    Base.exit_on_sigint(false)
    println("interrupt ", caught(() -> (ccall(:kill, Cint, (Cint, Cint), getpid(), 2); sleep(20)), InterruptException))
    # Each collection stops the other thread with a fault at a safepoint.
    busy = Threads.@spawn sum(_ -> length(string(rand())) > 0, 1:500_000)
    foreach(_ -> GC.gc(false), 1:20)
    println("safepoints ", fetch(busy))
end

getfield(Main, Symbol(ARGS[1]))()
ARGS[1] == "algebra" && ones(30, 30) * ones(30, 30) # at top level
