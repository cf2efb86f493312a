/* A framework's own code flushes the processor's tables of pages between any two calls, so each page that a call touches
   costs a miss. This puts the code that runs for every launch, tensor and library call on a few pages.
   tests/bench/time_by_library.py lists that code. A name that matches nothing costs only speed. */
SECTIONS {
  .text.every_call : {
    /* Entry points */
    *exports.cpp.o(.text)
    *(.text._Z*row_*LaunchKernel*invoke* .text._Z*row_*LaunchKernel*read_event*)
    *(.text._Z*row_*LaunchKernel*6linked* .text._Z*row_*LaunchKernel*looked_up*)
    *(.text._Z*row_cuCtxGet*looked_up* .text._Z*row_cuda*LastError*6linked* .text._Z*15linked_functionE*)
    *(.text._Z*9interceptINS_6LaunchE* .text._Z*9interceptINS_13RuntimeLaunchE* .text._Z*4CallD?Ev)
    *(.text._Z*DispatchINS_6LaunchE* .text._Z*DispatchINS_13RuntimeLaunchE* .text._Z*CheckerList*INS_6LaunchE*)
    *(.text._Z*11guard_is_onEv .text._ZN9cudaguard13process_localI* .text._ZN9cudaguard10per_threadI*)

    /* Launches */
    *(.text._ZN9cudaguard6launchE* .text._Z*14add_attributesE* .text._Z*8queue_onE* .text._Z*12named_streamE*)
    *(.text._Z*10capture_ofE* .text._Z*12is_destroyedE* .text._Z*13stream_recordE* .text._Z*9kernel_ofE*)
    *(.text._ZN9cudaguard6driverEv .text._Z*15current_contextEv .text._Z*8Tracking*6LaunchE*)
    *(.text._Z*StreamRecord10add_launchE* .text._Z*13add_if_repeatE* .text._Z*9make_roomEj .text._Z*11drop_oldestEv)
    *(.text._Z*15PassedArguments* .text._Z*3addERKNS_6LaunchE .text._Z*contained*ActivityChecker*)
    *(.text._Z*guarded*DispatchINS_6LaunchE* .text._Z*contained*DispatchINS_6LaunchE*)
    *blame/markers.cpp.o(.text._Z*)
    *(.text._Z*7Markers10mark_startEv .text._Z*14launches_blockEv .text._Z*10retire_ownEm)

    /* Stacks */
    *(.text._Z*21capture_history_stackE* .text._Z*20capture_tensor_stackEv .text._Z*9CallSites9recogniseE*)
    *(.text._Z*15python_positionE* .text._Z*18is_backward_threadEv .text._Z*15backward_callerE* .text._Z*11identity_of*OwnMemory*)

    /* Tensors */
    *pytorch.cpp.o(.text._Z*6reportE* .text._Z*8allocateE* .text._Z*12raw_allocateE*)
    *announce.cpp.o(.text._Z*)
    *(.text._Z*8Tracking5after*Tensor* .text._Z*record_tensor* .text._Z*20note_pool_has_memoryEv)
    *(.text._Z*10add_changeE* .text._Z*12empty_tensorE* .text._Z*20empty_strided_tensorE*)
    *(.text._Z*18capture_node_stackEv .text._Z*16take_node_numberEv .text._Z*11record_nodeE* .text._Z*13stack_of_nodeE* .text._Z*22frames_of_current_nodeEv)

    /* Launches' pointers, and their values */
    *(.text._Z*10whole_workE* .text._Z*13find_pointersE* .text._Z*11pointers_inERKNS_6LaunchE .text._Z*9tensor_atEmm*)
    *(.text._Z*16current_registryEv .text._Z*12replay_up_toE* .text._Z*18live_allocation_atEm .text._Z*18first_ending_afterI*)
    *(.text._Z*12ValueChecker*6LaunchE* .text._Z*12ValueChecker*6QueuedE .text._Z*8plan_forERKNS_6LaunchE .text._Z*9traits_ofE*)
    *(.text._Z*15can_scan_behindE* .text._Z*11scan_behindE* .text._Z*10queue_scanE* .text._Z*7Scanner10in_contextE*)
    *(.text._Z*7Scanner5queueE* .text._Z*24remember_untyped_buffersE* .text._Z*22take_late_scans_beforeE* .text._Z*11add_pendingE*)
    *(.text._ZN*9cudaguard7Outputs* .text._Z*12note_scannedE* .text._Z*7type_ofE* .text._Z*19scan_untyped_inputsE* .text._Z*22current_launch_buffersEv)

    /* Libraries. The first stubs and descriptor hooks are the ones in use. */
    *(.text._Z*19record_library_callE* .text._Z*LibraryChecker*RawLibraryCall*  .text._Z*16pass_nested_callE*)
    *(.text.cudaguard_enter_library_stub .text._Z*15edit_descriptor* .text.cudaguard_library_stubs)
  }
}
INSERT BEFORE .text;
