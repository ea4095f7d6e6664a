# usage: half.jl SIZE ROUNDS [own]
# Multiplies matrices for half of the time, and sleeps for the rest. With "own", Julia's own profiler
# watches, and the share that it gives the product is printed.
using LinearAlgebra

@noinline multiply(a, b, c) = @elapsed mul!(c, a, b) # product
@noinline rest(seconds) = @elapsed Libc.systemsleep(seconds)
@noinline function nap(seconds)
    # A profiler's signal cuts a sleep short.
    slept = 0.0
    while slept < seconds
        slept += rest(seconds - slept)
    end
    return slept
end

function main(n, rounds)
    a, b, c = rand(n, n), rand(n, n), zeros(n, n)
    busy = idle = 0.0
    for _ in 1:rounds
        took = multiply(a, b, c)
        busy += took
        idle += nap(took)
    end
    return busy, idle
end

const n, rounds = parse.(Int, ARGS[1:2])
main(2, 1)
if length(ARGS) > 2
    using Profile
    busy, idle = @eval @profile main(n, rounds)
    data, frames = Profile.retrieve()
    ends = findall(i -> Profile.is_block_end(data, i), eachindex(data))
    blocks = [data[first:last] for (first, last) in zip([1; ends[1:end-1] .+ 1], ends)]
    stacks = [block[1:end-Profile.nmeta-2] for block in blocks if block[end-Profile.META_OFFSET_THREADID] == 1]
    has_product(stack) = any(frame.func == :multiply for address in stack for frame in get(frames, address, []))
    println("own_share ", count(has_product, stacks) / length(stacks))
else
    busy, idle = main(n, rounds)
end
println("multiply $busy\nnap $idle")
