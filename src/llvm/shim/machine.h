// What the files that run the back end share.
#pragma once

#include <llvm/IR/Module.h>
#include <llvm/Target/TargetMachine.h>

namespace eqopt {

// A copy of `Original` in `Destination`, which is a module of the same context. The globals that it names are
// declared there. Each value's uses are in the same order, since code generation depends on that.
llvm::Function *cloneInto(llvm::Module &Destination, const llvm::Function &Original, const llvm::Twine &Name);

// An empty module with the target and the flags of `Model`.
std::unique_ptr<llvm::Module> emptyModuleLike(const llvm::Module &Model);

} // namespace eqopt
