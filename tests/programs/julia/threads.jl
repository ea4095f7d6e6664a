# usage: threads.jl STEPS
# Heat flow on threads, small products in tasks, and some garbage.
using LinearAlgebra

function relax!(next, grid)
    Threads.@threads for j in 2:size(grid, 2)-1
        @inbounds @simd for i in 2:size(grid, 1)-1
            next[i, j] = (grid[i-1, j] + grid[i+1, j] + grid[i, j-1] + grid[i, j+1]) / 4
        end
    end
end

block_norm(block) = norm((block * block') \ block)

function main(steps)
    grid, next = rand(1000, 1000), rand(1000, 1000)
    blocks = [rand(150, 150) + 150I for _ in 1:8]
    total = 0.0
    for _ in 1:steps
        for _ in 1:5
            relax!(next, grid)
            relax!(grid, next)
        end
        total += sum(fetch, [Threads.@spawn block_norm(block) for block in blocks])
    end
    return total
end

main(1)
println("ready")
flush(stdout)
println("seconds ", @elapsed main(parse(Int, ARGS[1])))
flush(stdout)
