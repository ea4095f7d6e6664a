# usage: lines.jl concrete|abstract ROUNDS
# The lines that are marked "costs" each run that many dependent square roots for a particle.
using Flopwatch

struct Concrete
    mass::Float64
end

struct Abstract
    mass::Real
end

@inline roots(x::Float64, ::Val{0}) = x
@inline roots(x::Float64, ::Val{N}) where {N} = roots(Base.sqrt_llvm(x + 2.0), Val(N - 1))

@noinline function step(particles, x::Float64)
    total = 0.0
    for particle in particles
        x = roots(x, Val(8)) # costs 8
        x = roots(x, Val(24)) # costs 24
        total += particle.mass * x # dispatches
    end
    return total
end

function main(kind, rounds)
    particles = [kind(1.0 + i) for i in 1:10_000]
    step(particles, 1.0)
    end_warm_up()
    for _ in 1:rounds
        step(particles, 1.0)
    end
end

main(ARGS[1] == "abstract" ? Abstract : Concrete, parse(Int, ARGS[2]))
